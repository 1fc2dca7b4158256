export { crashAfterWrite, type Crash } from "./crash-after.js"
export { explore, replay, verify, type Exploration, type ExploreOptions } from "./explore.js"
export type { Actors, PortPlan, PortPlans, PortsOf } from "./port-plan.js"
export {
  defineScenario,
  type Answer,
  type CheckResult,
  type DefinedScenario,
  type OtherRunner,
  type PortCall,
  type Rival,
  type RunContext,
  type Runner,
  type RunnerProcess,
  type Scenario,
  type ScenarioDefinition
} from "./scenario.js"
export type { FaultKind } from "./schedule.js"
export type { Violation } from "./violation.js"
