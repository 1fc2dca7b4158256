import type { Command } from "commander"
import { handledBy } from "../shell/declare.js"
import { withSet } from "./store-flags.js"

const handlers = () => import("../handlers/group.js")

export function declareGroup(program: Command): void {
  const group = program
    .command("group")
    .description("create, list and delete resource groups")
    .addHelpText("after", "\nExample:\n  volguard group create staging")
  handledBy(
    withSet(group.command("create").description("create a resource group").argument("<name>")).option(
      "--layers <l,…>",
      "the layers of volumes that record none of their own"
    ),
    ["volguard group create staging --set Aux/team=shop"],
    async () => (await handlers()).createGroupCommand
  )
  handledBy(
    group.command("list").description("list the resource groups"),
    ["volguard group list"],
    async () => (await handlers()).listGroupsCommand
  )
  handledBy(
    group.command("delete").description("delete a resource group that has no volumes").argument("<name>"),
    ["volguard group delete staging --yes"],
    async () => (await handlers()).deleteGroupCommand
  )
}
