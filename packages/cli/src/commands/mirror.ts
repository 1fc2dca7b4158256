import { Option, type Command } from "commander"
import { duration, handledBy, repeated, wholeNumber } from "../shell/declare.js"

export function declareMirror(program: Command): void {
  const command = program
    .command("mirror")
    .summary("copy a host cluster's StorageClasses into a guest")
    .description(
      "copy a host cluster's StorageClasses into a guest, sparing those that the mirror does not own.\n" +
        "--kubeconfig, --context and -n name the guest."
    )
    .option("--from-kubeconfig <file>", "the host's kubeconfig")
    .option("--from-context <name>", "its context")
    .addOption(
      new Option("--from-service-account", "the host is the cluster that this pod runs in").conflicts([
        "fromKubeconfig",
        "fromContext"
      ])
    )
    .option("--owner <id>", "the marker's value, which names this mirror")
    .option("--marker-key <key>", "the marker's key (default: volguard/owner)")
    .addOption(
      new Option("--preset <name>", "take over from another syncer: its marker, and its unmarked twins")
        .choices(["vcluster"])
        .conflicts(["owner", "markerKey"])
    )
    .option("-l, --selector <selector>", "mirror only the host's classes with these labels; may be repeated", repeated)
    .option("--transform <file>", "a module whose default export edits each class; may be repeated", repeated)
    .option("--adopt", "take over unmarked twins, and our copies from another host")
    .option("--replace", "delete and create a class of ours whose immutable fields have changed")
    .option("--allow-default", "carry the default-class annotations over")
    .option("--max-deletes <n>", "delete nothing if more classes than this are due (default: 10)", wholeNumber)
    .option("--watch", "keep mirroring until stopped")
    .optionsGroup("With --watch:")
    .option("--delete-window <duration>", "the time over which --max-deletes counts (default: 10m)", duration)
    .option("--listen <host:port>", "serve /healthz, /readyz and /metrics here (default: a free port of 127.0.0.1)")
    .option("--lease <name>", "the Lease, in the guest's namespace (default: volguard-mirror-OWNER)")
    .option("--lease-duration <duration>", "how long a standby waits for a silent leader (default: 15s)", duration)
    .option("--no-leader-election", "work without a Lease")
    .option("--no-events", "record no Kubernetes Events")
  handledBy(
    command,
    [
      "volguard mirror --from-kubeconfig host.yaml --kubeconfig guest.yaml --owner team-a -l tier=fast",
      "volguard mirror --from-kubeconfig host.yaml --preset vcluster --watch --listen 0.0.0.0:8080"
    ],
    async () => (await import("../handlers/mirror.js")).mirrorCommand
  )
}
