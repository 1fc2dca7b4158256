import { readFileSync } from "node:fs"
import { Agent, request } from "node:https"
import { parse } from "yaml"
import { copyOf, guestPath, hostPath, report, sixteenAtATime } from "./side.js"

function clientOf(path: string): (body?: object) => Promise<{ items: object[] }> {
  const { clusters, users } = parse(readFileSync(path, "utf8"))
  const { server, "certificate-authority-data": ca } = clusters[0].cluster
  const agent = new Agent({ keepAlive: true, ca: Buffer.from(ca, "base64") })
  const headers = { authorization: `Bearer ${users[0].user.token}`, "content-type": "application/json" }
  return (body) =>
    new Promise((resolve, reject) => {
      const options = { agent, headers, method: body ? "POST" : "GET" }
      request(`${server}/apis/storage.k8s.io/v1/storageclasses`, options, (response) => {
        let text = ""
        response.setEncoding("utf8").on("data", (chunk: string) => (text += chunk))
        response.on("end", () =>
          Number(response.statusCode) < 300 ? resolve(JSON.parse(text)) : reject(new Error(text))
        )
      })
        .on("error", reject)
        .end(body && JSON.stringify(body))
    })
}

const [host, guest] = [clientOf(hostPath), clientOf(guestPath)]
await report(async () => sixteenAtATime((await host()).items, (item) => guest(copyOf(item))))
