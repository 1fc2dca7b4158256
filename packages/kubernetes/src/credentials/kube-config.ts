/** Where an API server is, and how to know it. */
export interface KubeConfigCluster {
  readonly server: string
  /** Base64 of PEM. */
  readonly caData?: string | null
  readonly caFile?: string | null
  readonly tlsServerName?: string | null
  readonly skipTLSVerify?: boolean | null
  /** An `http`, `https` or `socks5` URL. */
  readonly proxyUrl?: string | null
}

/** A program that prints an `ExecCredential`. */
export interface ExecPlugin {
  readonly command: string
  readonly apiVersion?: string | null
  readonly args?: readonly string[] | null
  readonly env?: readonly { readonly name: string; readonly value: string }[] | null
  readonly installHint?: string | null
  readonly provideClusterInfo?: boolean | null
}

/** Who to be. Files are read again every minute, and when the server rejects what they held. */
export interface KubeConfigUser {
  readonly token?: string | null
  readonly tokenFile?: string | null
  /** Base64 of PEM. */
  readonly certData?: string | null
  readonly certFile?: string | null
  /** Base64 of PEM. */
  readonly keyData?: string | null
  readonly keyFile?: string | null
  readonly username?: string | null
  readonly password?: string | null
  readonly exec?: ExecPlugin | null
  readonly authProvider?: {
    readonly name?: string
    readonly config?: { readonly tokenFile?: string; readonly exec?: ExecPlugin } | null
  } | null
  readonly impersonateUser?: string | null
  readonly impersonateUid?: string | null
  readonly impersonateGroups?: readonly string[] | null
  readonly impersonateExtra?: Readonly<Record<string, readonly string[]>> | null
}

/** What `readKubeconfig` gives. The `KubeConfig` of `@kubernetes/client-node` 1.x and 2.x has this shape too. */
export interface KubeConfigLike {
  getCurrentCluster(): KubeConfigCluster | null
  getCurrentUser(): KubeConfigUser | null
  getCurrentContext?(): string
  getContextObject?(name: string): { readonly namespace?: string } | null
  /** Called only for what volguard cannot do itself: auth providers such as OIDC, and custom authenticators. */
  applyToHTTPSOptions?(options: object): Promise<void>
}
