import type { MirrorStatus } from "./contract.js"

/** How often each thing has happened, by guest and then by action or code. */
export type Tally = Map<string, Map<string, number>>

type Sample = readonly [labels: Readonly<Record<string, string>>, value: number | boolean]

export function count(tally: Tally, guest: string, what: string): void {
  const counts = tally.get(guest) ?? new Map<string, number>()
  tally.set(guest, counts.set(what, (counts.get(what) ?? 0) + 1))
}

const escaped = (value: string): string => value.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n")

function family(name: string, help: string, samples: readonly Sample[]): string {
  const metric = `volguard_mirror_${name}`
  const lines = samples.map(([labels, value]) => {
    const pairs = Object.entries(labels).map(([label, text]) => `${label}="${escaped(text)}"`)
    return `${metric}${pairs.length > 0 ? `{${pairs.join(",")}}` : ""} ${Number(value)}\n`
  })
  return `# HELP ${metric} ${help}\n# TYPE ${metric} ${name.endsWith("_total") ? "counter" : "gauge"}\n${lines.join("")}`
}

const samplesOf = (tally: Tally, label: string): Sample[] =>
  [...tally].flatMap(([guest, counts]) => [...counts].map(([what, value]): Sample => [{ guest, [label]: what }, value]))

/** Prometheus' text format. */
export function renderMetrics({ leading, ready, guests }: MirrorStatus, writes: Tally, problems: Tally): string {
  const byGuest = (value: (guest: (typeof guests)[number]) => number | boolean): Sample[] =>
    guests.map((guest) => [{ guest: guest.name }, value(guest)])
  return [
    family("leading", "Whether this process is the one at work.", [[{}, leading]]),
    family("ready", "Whether it follows the host or, as a standby, can read the Lease.", [[{}, ready]]),
    family(
      "guest_connected",
      "Whether the guest's classes are being watched.",
      byGuest(({ connected }) => connected)
    ),
    family(
      "guest_in_sync",
      "Whether the guest is in sync, with no conflict.",
      byGuest(({ outcome }) => outcome.outcome === "done")
    ),
    family(
      "queued_classes",
      "Classes that wait to be looked at.",
      byGuest(({ queued }) => queued)
    ),
    family("writes_total", "Writes to StorageClasses.", samplesOf(writes, "action")),
    family(
      "problems_total",
      "Problems that have begun. Those of the host and the Lease have no guest.",
      samplesOf(problems, "code")
    )
  ].join("")
}
