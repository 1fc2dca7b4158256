import type { ApiServer } from "../api/server.js"
import { splitUrl } from "./route.js"

const VERBS = ["create", "delete", "get", "list", "patch", "update", "watch"]

function groupsOf(server: ApiServer): object[] {
  const groupVersions = [...new Set(server.served.map(({ kind }) => kind.apiVersion))].filter((each) => each !== "v1")
  return [...new Set(groupVersions.map((each) => each.split("/")[0]))].map((name) => {
    const versions = groupVersions
      .filter((groupVersion) => groupVersion.startsWith(`${name}/`))
      .map((groupVersion) => ({ groupVersion, version: groupVersion.split("/")[1] }))
    return { name, versions, preferredVersion: versions[0] }
  })
}

/** The documents from which a generic client learns each kind's URL, or `undefined` for any other path. */
export function discover(server: ApiServer, url: string): object | undefined {
  const [root, ...rest] = splitUrl(url).segments
  if (rest.length === 0) {
    if (root === "version") return { major: "1", minor: "34", gitVersion: "v1.34.0-simulated" }
    if (root === "api") return { kind: "APIVersions", versions: ["v1"], serverAddressByClientCIDRs: [] }
    return root === "apis" ? { kind: "APIGroupList", apiVersion: "v1", groups: groupsOf(server) } : undefined
  }
  const groupVersion = rest.join("/")
  const resources = server.served
    .filter(({ kind }) => kind.apiVersion === groupVersion)
    .map(({ kind: { plural, kind, namespaced } }) => ({
      name: plural,
      singularName: kind.toLowerCase(),
      kind,
      namespaced,
      verbs: VERBS
    }))
  return resources.length > 0 ? { kind: "APIResourceList", apiVersion: "v1", groupVersion, resources } : undefined
}
