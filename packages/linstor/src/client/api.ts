import type { PortError } from "@volguard/runtime"
import { attemptPromise, messageOf } from "@volguard/runtime/internal"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { Envelope, parseJson } from "../wire/index.js"
import { errorOf, malformedReply } from "./errors.js"
import type { HttpReply, HttpRequest, Transport } from "./transport.js"

type Query = Readonly<Record<string, string | readonly string[] | undefined>>

/** A route that gives an array, and what tells its items apart. */
export interface Listing<A, I> {
  readonly path: string
  readonly schema: Schema.Schema<readonly A[], readonly I[]>
  readonly keyOf: (item: A) => string
}

/** The REST API, decoded. Unknown fields in replies are ignored. */
export interface Api {
  get<A, I>(path: string, schema: Schema.Schema<A, I>): Effect.Effect<A, PortError>
  /** The HTTP status of a GET. It fails only for an outage. */
  statusOf(path: string): Effect.Effect<number, PortError>
  /** All the items, however many pages they take. */
  list<A, I>(listing: Listing<A, I>, query?: Query): Effect.Effect<readonly A[], PortError>
  /** Fails if the envelope holds an error, even under a 2xx status. */
  write(method: "POST" | "PUT" | "DELETE", path: string, body?: object): Effect.Effect<Envelope, PortError>
}

/** Builds a path in which every name stays one segment. */
export const route = (parts: TemplateStringsArray, ...names: readonly (string | number)[]): string =>
  String.raw(parts, ...names.map((name) => encodeURIComponent(String(name)).replaceAll(".", "%2E")))

function withQuery(path: string, query: Query): string {
  const pairs = Object.entries(query).flatMap(([key, values = []]) =>
    [values].flat().map((value): [string, string] => [key, value])
  )
  return `${path}?${new URLSearchParams(pairs).toString()}`
}

/** Says where a reply breaks its schema, and never what it holds there: properties can be secret. */
const placeOf = (error: ParseResult.ParseError): string =>
  `unexpected data at /${ParseResult.ArrayFormatter.formatErrorSync(error)[0]?.path.join("/") ?? ""}.`

const decode = <A, I>(text: string, schema: Schema.Schema<A, I>): Either.Either<A, string> =>
  Either.flatMap(Either.try({ try: () => parseJson(text), catch: messageOf }), (json) =>
    Either.mapLeft(Schema.decodeUnknownEither(schema)(json), placeOf)
  )

const isSuccess = ({ status }: HttpReply): boolean => status >= 200 && status < 300

export function openApi(transport: Transport, pageSize: number): Api {
  const send = (request: HttpRequest): Effect.Effect<HttpReply, PortError> =>
    attemptPromise((signal) => transport.send(request, signal))

  const judged = (request: HttpRequest, reply: HttpReply): Either.Either<Envelope, PortError> => {
    const decoded = reply.status === 204 ? Either.right([]) : decode(reply.text, Envelope)
    if (Either.isLeft(decoded) && isSuccess(reply)) return Either.left(malformedReply(request, reply, decoded.left))
    const envelope = Either.getOrElse(decoded, () => [])
    const error = errorOf(request, reply, envelope)
    return error ? Either.left(error) : Either.right(envelope)
  }

  const get: Api["get"] = (path, schema) =>
    Effect.gen(function* () {
      const request = { method: "GET", path } as const
      const reply = yield* send(request)
      const decoded = decode(reply.text, schema)
      if (isSuccess(reply) && Either.isRight(decoded)) return decoded.right
      if (!isSuccess(reply) || reply.text.includes('"ret_code"')) yield* judged(request, reply)
      return yield* malformedReply(request, reply, Either.isLeft(decoded) ? decoded.left : "")
    })

  return {
    get,
    statusOf: (path) =>
      Effect.gen(function* () {
        const reply = yield* send({ method: "GET", path })
        if (reply.status >= 500) yield* judged({ method: "GET", path }, reply)
        return reply.status
      }),
    write: (method, path, body) =>
      Effect.flatMap(send({ method, path, body }), (reply) => judged({ method, path }, reply)),
    list: ({ path, schema, keyOf }, query = {}) =>
      Effect.gen(function* () {
        const page = (offset: number, limit: number) =>
          get(withQuery(path, { ...query, limit: String(limit), offset: String(offset) }), schema)
        let batch = yield* page(0, pageSize)
        const items = [...batch]
        const keys = new Set(batch.length === pageSize ? batch.map(keyOf) : [])
        // Offsets shift when objects come and go, and a skipped object would pass for an absent one. So each page
        // starts with the last item seen. If it does not, or the server ignores paging, ask for all at once.
        while (batch.length === pageSize) {
          const last = items.at(-1)
          batch = yield* page(items.length - 1, pageSize)
          const [overlap, ...fresh] = batch
          const joins = overlap !== undefined && last !== undefined && keyOf(overlap) === keyOf(last)
          if (!joins || fresh.some((item) => keys.has(keyOf(item)))) return yield* page(0, 0)
          for (const item of fresh) {
            items.push(item)
            keys.add(keyOf(item))
          }
        }
        return items
      })
  }
}
