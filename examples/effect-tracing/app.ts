// An Effect application: operations run one after another on layers, with typed errors and a span for every write.
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Tracer from "effect/Tracer"
import { blockDevicesLayer } from "volguard/block"
import { localStoreLayer } from "volguard/local"
import { cloneVolume, createVolume, expandVolume, requireDone, run } from "volguard/runtime"

const provision = Effect.gen(function* () {
  yield* requireDone(run(createVolume({ name: "golden", size: "16Mi" })))
  yield* requireDone(run(cloneVolume({ source: "golden", target: "tenant" })))
  const { message } = yield* requireDone(run(expandVolume({ name: "tenant", size: "32Mi" })))
  return message
}).pipe(
  Effect.catchTag("NotDoneError", ({ outcome }) => Effect.succeed(`Stopped at ${outcome.code}: ${outcome.message}`)),
  Effect.withSpan("provision")
)

/** Prints each span under its parent. In production, provide a layer from `@effect/opentelemetry` instead. */
const printingTracer = (print: (line: string) => void): Layer.Layer<never> =>
  Layer.unwrapEffect(
    Effect.map(Effect.tracer, (tracer) =>
      Layer.setTracer(
        Tracer.make({
          context: tracer.context,
          span(name, parent, ...rest) {
            print(parent._tag === "Some" && parent.value._tag === "Span" ? `${parent.value.name} > ${name}` : name)
            return tracer.span(name, parent, ...rest)
          }
        })
      )
    )
  )

export function main(directory: string, print: (line: string) => void): Promise<string> {
  const store = Layer.provide(
    localStoreLayer({ directory }),
    blockDevicesLayer({ directory: join(directory, "volumes") })
  )
  return Effect.runPromise(Effect.provide(provision, Layer.merge(store, printingTracer(print))))
}
