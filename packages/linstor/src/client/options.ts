/** PEM text for TLS. With `cert` and `key`, the client proves who it is too. */
export interface LinstorTlsOptions {
  /** The authority to trust, instead of the system's. */
  readonly ca?: string
  readonly cert?: string
  readonly key?: string
}

/** How to reach a LINSTOR controller. What is left out comes from the `LS_*` variables that golinstor reads. */
export interface LinstorOptions {
  /**
   * The controllers of one cluster, tried in turn: `http://`, `https://`, `linstor://` or `linstor+ssl://` URLs, or
   * host names. A string may hold several, with commas between. `LS_CONTROLLERS` by default.
   */
  readonly controllers?: string | readonly string[]
  /** A bearer token, or a function that gives the current one. By default it is read from `LS_BEARER_TOKEN_FILE`. */
  readonly token?: string | (() => string | Promise<string>)
  /** By default from `LS_ROOT_CA`, `LS_USER_CERTIFICATE` and `LS_USER_KEY`, or their `_FILE` forms. */
  readonly tls?: LinstorTlsOptions
  /** Where the `LS_*` variables are looked up: `process.env` by default. Pass `{}` to use none. */
  readonly env?: Readonly<Record<string, string | undefined>>
  /** How long one controller may take over a read. 30 seconds by default. */
  readonly readTimeoutMs?: number
  /** How long a write may take. LINSTOR answers only once its satellites have done the work. 10 minutes by default. */
  readonly writeTimeoutMs?: number
  /** How many objects a listing asks for at a time. 2,000 by default. */
  readonly pageSize?: number
  /** Cancels the connecting. It has no effect afterwards. */
  readonly signal?: AbortSignal
}
