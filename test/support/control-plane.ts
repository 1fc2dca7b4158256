import { execFile, execFileSync } from "node:child_process"
import { randomUUID } from "node:crypto"
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join, resolve } from "node:path"
import process from "node:process"
import { setTimeout as sleep } from "node:timers/promises"
import { promisify } from "node:util"
import type { Kind, Manifest } from "@volguard/core"
import { connectCluster, type ConnectedCluster } from "@volguard/kubernetes"
import { readKubeconfig } from "@volguard/kubernetes/kubeconfig"
import * as Effect from "effect/Effect"
import { parse, parseAllDocuments } from "yaml"
import { repoRoot } from "./bundle.js"
import { tool } from "./tools.js"

export interface ControlPlaneOptions {
  /** Leave out the controller manager and the scheduler. */
  readonly apiOnly?: boolean
  readonly apiServerArgs?: readonly string[]
  readonly controllerArgs?: readonly string[]
}

/** A real Kubernetes control plane on loopback, with no kubelet. */
export interface ControlPlane {
  /** Holds its logs, and `tls.crt` and `tls.key`, which also sign the client certificates that it accepts. */
  readonly dir: string
  /** The path of an administrator's kubeconfig. */
  readonly kubeconfig: string
  /** An administrator's connection, closed by `stop`. */
  readonly admin: ConnectedCluster
  /** Makes a namespace of a fresh name. */
  createNamespace(prefix?: string): Promise<string>
  /**
   * Creates the Namespaces, ServiceAccounts, roles and bindings of a manifest file, and gives the path of a kubeconfig
   * for its first ServiceAccount. With `namespace`, all that is namespaced moves there, and so do the bindings' subjects.
   */
  kubeconfigFor(manifestFile: string, options?: { readonly namespace?: string }): Promise<string>
  /** Kills the API server alone. */
  stopApiServer(): Promise<void>
  /** Brings the API server back on the same port, with the same data and credentials. */
  startApiServer(): Promise<void>
  restart(): Promise<void>
  /** Kills everything and removes `dir`. */
  stop(): Promise<void>
}

interface Subject {
  readonly kind: string
  readonly namespace?: string
}

interface Rule {
  readonly apiGroups?: string[]
  readonly resources?: string[]
  readonly resourceNames?: string[]
  readonly verbs: string[]
}

type RbacObject = Manifest & {
  readonly apiVersion: string
  readonly kind: string
  readonly subjects?: Subject[]
  readonly rules?: Rule[]
}

const script = join(repoRoot, "scripts/control-plane.sh")

const kindOf = ({ apiVersion, kind }: { apiVersion: string; kind: string }): Kind => ({
  apiVersion,
  kind,
  plural: `${kind.toLowerCase()}s`,
  namespaced: ["ServiceAccount", "Role", "RoleBinding"].includes(kind)
})

function relocate(object: RbacObject, namespace: string): RbacObject {
  const { kind, metadata, subjects } = object
  return {
    ...object,
    metadata: {
      ...metadata,
      ...(kindOf(object).namespaced && { namespace }),
      ...(kind === "ClusterRoleBinding" && { name: `${metadata.name}-${namespace}` })
    },
    ...(subjects && { subjects: subjects.map((each) => (each.namespace ? { ...each, namespace } : each)) })
  }
}

const createIfAbsent = (admin: ConnectedCluster, object: RbacObject): Promise<unknown> =>
  Effect.runPromise(
    Effect.catchIf(
      admin.create(kindOf(object), object),
      ({ reason }) => reason === "AlreadyExists",
      () => Effect.void
    )
  )

/** Calls one of the API's functions, which store no object and so lie outside the cluster port. Gives its `status`. */
async function post<Status>(dir: string, path: string, body: object): Promise<Status> {
  const server = readKubeconfig({ path: join(dir, "kubeconfig") }).getCurrentCluster()?.server
  const { stdout } = await promisify(execFile)("curl", [
    ...["-fsS", "--noproxy", "*", "--cacert", join(dir, "tls.crt"), "-H", `@${join(dir, "auth-header")}`],
    ...["-H", "Content-Type: application/json", "--data-raw", JSON.stringify(body), `${server}${path}`]
  ])
  return (JSON.parse(stdout) as { status: Status }).status
}

/** The authorizer learns of new roles through a watch, so they take effect a moment after they are made. */
async function awaitGranted(dir: string, user: string, role: RbacObject, namespace: string): Promise<void> {
  const [rule] = role.rules ?? []
  if (!rule?.resources?.[0]) return
  const [resource, subresource] = rule.resources[0].split("/")
  const resourceAttributes = {
    namespace: role.metadata.namespace ?? namespace,
    group: rule.apiGroups?.[0],
    resource,
    subresource,
    name: rule.resourceNames?.[0],
    verb: rule.verbs[0]
  }
  const reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
  for (let attempt = 0; attempt < 600; attempt++) {
    if ((await post<{ allowed: boolean }>(dir, reviews, { spec: { user, resourceAttributes } })).allowed) return
    await sleep(100)
  }
  throw new Error(`${role.kind} ${role.metadata.name} is not bound to ${user}.`)
}

export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  const dir = mkdtempSync(join(tmpdir(), "volguard-control-plane-"))
  const env = {
    ...process.env,
    K8S_BIN: dirname(tool("kubernetes/bin/kube-apiserver")),
    APISERVER_ARGS: options.apiServerArgs?.join(" "),
    CONTROLLER_ARGS: options.controllerArgs?.join(" ")
  }
  const control = async (...args: string[]): Promise<void> => void (await promisify(execFile)(script, args, { env }))
  const start = (): Promise<void> => control("start", dir, ...(options.apiOnly ? ["--api-only"] : []))
  const stopApiServer = (): Promise<void> => control("stop", dir, "--api-only")
  const stopAtExit = (): void => void execFileSync(script, ["stop", dir])

  process.once("exit", stopAtExit)
  await start()
  const kubeconfig = join(dir, "kubeconfig")
  const admin = connectCluster({ kubeConfig: readKubeconfig({ path: kubeconfig }) })
  const createNamed = (name: string): Promise<unknown> =>
    createIfAbsent(admin, { apiVersion: "v1", kind: "Namespace", metadata: { name } })

  return {
    dir,
    kubeconfig,
    admin,
    async createNamespace(prefix = "test") {
      const name = `${prefix}-${randomUUID().slice(0, 8)}`
      await createNamed(name)
      return name
    },
    async kubeconfigFor(manifestFile, { namespace } = {}) {
      const objects = parseAllDocuments(readFileSync(resolve(repoRoot, manifestFile), "utf8"))
        .flatMap((document) => (document.toJS() as RbacObject | null) ?? [])
        .map((object) => (namespace ? relocate(object, namespace) : object))
      const account = objects.find(({ kind }) => kind === "ServiceAccount")?.metadata
      if (!account?.namespace) throw new Error(`${manifestFile} has no ServiceAccount with a namespace.`)
      await createNamed(account.namespace)
      for (const object of objects) await createIfAbsent(admin, object)

      const user = `system:serviceaccount:${account.namespace}:${account.name}`
      for (const role of objects) await awaitGranted(dir, user, role, account.namespace)
      const { token } = await post<{ token: string }>(
        dir,
        `/api/v1/namespaces/${account.namespace}/serviceaccounts/${account.name}/token`,
        { spec: { expirationSeconds: 86_400 } }
      )
      const path = join(dir, `kubeconfig-${account.namespace}-${account.name}`)
      const config = {
        ...(parse(readFileSync(kubeconfig, "utf8")) as object),
        users: [{ name: "account", user: { token } }],
        contexts: [{ name: "local", context: { cluster: "local", user: "account", namespace: account.namespace } }]
      }
      writeFileSync(path, JSON.stringify(config), { mode: 0o600 })
      return path
    },
    stopApiServer,
    startApiServer: start,
    restart: () => stopApiServer().then(start),
    async stop() {
      await admin.close()
      await control("stop", dir)
      process.off("exit", stopAtExit)
      rmSync(dir, { recursive: true, force: true })
    }
  }
}
