import fc from "fast-check"

fc.configureGlobal({ seed: Number(process.env.VOLGUARD_TEST_SEED ?? 20261225) })

// No test, and no process that one starts, may reach a cluster or a controller by default.
for (const name of Object.keys(process.env)) {
  if (/^(LS_|KUBERNETES_SERVICE_|VOLGUARD_STORE$)/.test(name)) Reflect.deleteProperty(process.env, name)
}
process.env.KUBECONFIG = "/nonexistent/kubeconfig"
