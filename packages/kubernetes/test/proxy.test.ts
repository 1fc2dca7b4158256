import { expect, it } from "vitest"
import { chooseProxy } from "../src/transport/proxy-choice.js"
import { connect, fakeServer, ref, stored } from "./fake-server.js"
import { proxies } from "./proxies.js"

it.for(["http", "socks5"] as const)(
  "keeps one tunnel through a %s proxy, and never shows its password",
  async (scheme) => {
    const server = await fakeServer()
    const proxy = await proxies[scheme](server.port)
    const cluster = connect({ server: server.url, proxyUrl: proxy.url })
    for (let count = 0; count < 3; count++) expect(await cluster.get(ref)).toMatchObject(stored())
    expect(proxy.targets).toEqual([`127.0.0.1:${server.port}`])

    const refused = connect({ server: server.url, proxyUrl: proxy.url.replace("b%40c", "wrong") }).get(ref)
    await expect(refused).rejects.toMatchObject({
      reason: "Unavailable",
      message: expect.stringMatching(/: the proxy (answered 407|refused the login)\.$/)
    })
    expect(server.requests).toHaveLength(3)
  }
)

it.for<[string, string, boolean]>([
  ["https://api.example.test", "", true],
  ["https://api.example.test", "*", false],
  ["https://api.example.test", "other, example.test", false],
  ["https://api.example.test", "*.EXAMPLE.test", false],
  ["https://example.test", ".example.test", true],
  ["https://myexample.test", "example.test", true],
  ["https://api.example.test:6443", "example.test:443", true],
  ["https://192.0.2.1", "192.0.2.0/24", false],
  ["https://192.0.2.1", "192.0.2.128/25,192.0.2.0/99", true],
  ["https://[2001:db8::1]", "2001:db8::/32", false],
  ["https://127.0.0.1:6443", "", false],
  ["http://api.example.test", "", false]
])("for %s with NO_PROXY=%s, uses HTTPS_PROXY: %s", ([server, NO_PROXY, used]) => {
  expect(chooseProxy(new URL(server), undefined, { https_proxy: "proxy.test:3128", NO_PROXY })?.href).toBe(
    used ? "http://proxy.test:3128/" : undefined
  )
})

it("refuses a proxy of another scheme", () => {
  expect(() => chooseProxy(new URL("https://api.test"), "ftp://a:secret@proxy.test", {})).toThrow(
    /^The proxy in the kubeconfig is not an http/
  )
})
