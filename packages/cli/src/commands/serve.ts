import type { Command } from "commander"
import { duration, handledBy, repeated } from "../shell/declare.js"

export function declareServe(program: Command): void {
  const command = program
    .command("serve")
    .summary("offer the embedded store through LINSTOR's REST API")
    .description(
      "offer the embedded store through LINSTOR's REST API, as one node. It prints its URL when it is ready,\n" +
        "and carries on with unfinished copies. Listening beyond loopback needs a token or mutual TLS."
    )
    .option("--listen <host:port>", "where to listen; port 0 picks a free one", "127.0.0.1:3370")
    .option("--node <name>", "what the node is called (default: the host's name)")
    .option("--key-file <file>", "the key of LUKS volumes, in place of a passphrase set through the API")
    .option("--token-file <file>", "require this bearer token")
    .option("--tls-cert <file>", "serve HTTPS with this certificate")
    .option("--tls-key <file>", "its key")
    .option("--tls-client-ca <file>", "require a client certificate that this authority signed")
    .option("--allow-host <name>", "another name under which clients reach the server; may be repeated", repeated)
    .option("--drain-timeout <duration>", "how long requests may go on after SIGTERM (default: 30s)", duration)
  handledBy(
    command,
    ["volguard --store ./store serve", "volguard --store ./store serve --listen 0.0.0.0:3370 --token-file ./token"],
    async () => (await import("../handlers/serve.js")).serveCommand
  )
}
