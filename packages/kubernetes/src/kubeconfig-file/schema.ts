import * as Schema from "effect/Schema"

const maybe = <A, I>(schema: Schema.Schema<A, I>): Schema.optional<Schema.NullOr<Schema.Schema<A, I>>> =>
  Schema.optional(Schema.NullOr(schema))

const Text = maybe(Schema.String)
const Texts = Schema.Array(Schema.String)

const ClusterEntry = Schema.Struct({
  name: Schema.String,
  cluster: Schema.Struct({
    server: Text,
    "certificate-authority": Text,
    "certificate-authority-data": Text,
    "insecure-skip-tls-verify": maybe(Schema.Boolean),
    "tls-server-name": Text,
    "proxy-url": Text
  })
})

const UserEntry = Schema.Struct({
  name: Schema.String,
  user: maybe(
    Schema.Struct({
      token: Text,
      tokenFile: Text,
      "client-certificate": Text,
      "client-certificate-data": Text,
      "client-key": Text,
      "client-key-data": Text,
      username: Text,
      password: Text,
      as: Text,
      "as-uid": Text,
      "as-groups": maybe(Texts),
      "as-user-extra": maybe(Schema.Record({ key: Schema.String, value: Texts })),
      "auth-provider": maybe(
        Schema.Struct({
          name: Schema.String,
          config: maybe(Schema.Record({ key: Schema.String, value: Schema.String }))
        })
      ),
      exec: maybe(
        Schema.Struct({
          command: Schema.String,
          apiVersion: Text,
          args: maybe(Texts),
          env: maybe(Schema.Array(Schema.Struct({ name: Schema.String, value: Schema.String }))),
          installHint: Text,
          provideClusterInfo: maybe(Schema.Boolean)
        })
      )
    })
  )
})

const ContextEntry = Schema.Struct({
  name: Schema.String,
  context: Schema.Struct({ cluster: Text, user: Text, namespace: Text })
})

/** The parts of a kubeconfig that matter here. Others, such as extensions and preferences, are passed over. */
export const Kubeconfig = Schema.Struct({
  kind: maybe(Schema.Literal("Config")),
  "current-context": Text,
  clusters: maybe(Schema.Array(ClusterEntry)),
  users: maybe(Schema.Array(UserEntry)),
  contexts: maybe(Schema.Array(ContextEntry))
})

export type Kubeconfig = typeof Kubeconfig.Type
export type ClusterFields = (typeof ClusterEntry.Type)["cluster"]
export type UserFields = NonNullable<(typeof UserEntry.Type)["user"]>
export type ContextEntry = typeof ContextEntry.Type
