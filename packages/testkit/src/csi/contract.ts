import type { ControllerExpandCall, CsiCapabilities, NodeExpandCall, Outcome } from "@volguard/core"
import { GrpcStatus } from "@volguard/core/internal"
import { expandCsiVolume, type CsiDriver, type PortError } from "@volguard/runtime"
import { promised, run } from "@volguard/runtime/promise"
import { afterAll, beforeAll, describe, expect, it } from "vitest"
import { simulateJournal } from "../journal/simulate.js"

/** A CSI port, and what the contract needs of the driver behind it that the port does not offer. */
export interface CsiDriverFixture {
  readonly csi: CsiDriver
  /** Makes a volume that is neither staged nor published, and gives its id. */
  createVolume(sizeBytes: bigint): Promise<string>
  /** Publishes it on the node, and gives the path. */
  publish(id: string): Promise<string>
  close(): Promise<void>
}

/** What the driver is expected to declare, and to turn down. */
export interface CsiDriverContractOptions extends Pick<CsiCapabilities, "mode" | "controllerExpand" | "nodeExpand"> {
  /** A size that is out of the driver's range. */
  readonly tooLargeBytes: bigint
}

const GI = 2n ** 30n

/** Declares the tests that every implementation of the CSI port must pass. It makes volumes of up to 3Gi. */
export function csiDriverContract(
  name: string,
  open: () => Promise<CsiDriverFixture>,
  { mode, controllerExpand, nodeExpand, tooLargeBytes }: CsiDriverContractOptions
): void {
  describe(`CSI driver contract: ${name}`, () => {
    let fixture: CsiDriverFixture
    beforeAll(async () => void (fixture = await open()))
    afterAll(() => fixture.close())

    const to = (volumeId: string, requiredBytes: bigint): ControllerExpandCall => ({
      volumeId,
      range: { requiredBytes }
    })
    const onNode = async (id: string, bytes: bigint): Promise<NodeExpandCall> => ({
      ...to(id, bytes),
      volumePath: await fixture.publish(id)
    })
    const statusOf = (call: Promise<unknown>): Promise<number | undefined> =>
      call.then(
        () => 0,
        (error: unknown) => (error as PortError).status
      )
    /** The call that grows the disk itself. */
    const growDisk = async (id: string, bytes: bigint, known = id): Promise<unknown> =>
      controllerExpand
        ? promised(fixture.csi).controllerExpand(to(id, bytes))
        : promised(fixture.csi).nodeExpand({ ...(await onNode(known, bytes)), volumeId: id })

    it("reads the driver's capabilities", async () => {
      const capabilities = await promised(fixture.csi).getCapabilities()
      expect(capabilities).toMatchObject({ controllerExpand, nodeExpand })
      expect(capabilities.mode).toBe(mode)
      expect(capabilities.driver).not.toBe("")
    })

    it("gives NOT_FOUND for an unknown volume, and OUT_OF_RANGE for a size beyond the driver", async () => {
      const id = await fixture.createVolume(GI)
      expect(await statusOf(growDisk("no-such-volume", 2n * GI, id))).toBe(GrpcStatus.NOT_FOUND)
      expect(await statusOf(growDisk(id, tooLargeBytes))).toBe(GrpcStatus.OUT_OF_RANGE)
      expect(await statusOf(growDisk(id, 2n * GI))).toBe(0)
    })

    if (controllerExpand) {
      it("grows a volume in the controller, and says whether the node's part is needed", async () => {
        const reply = await promised(fixture.csi).controllerExpand(to(await fixture.createVolume(GI), 2n * GI))
        expect(reply).toEqual({ capacityBytes: 2n * GI, nodeExpansionRequired: nodeExpand })
      })

      it("answers a replay, and a smaller size, with the size that the volume has", async () => {
        const id = await fixture.createVolume(GI)
        for (const bytes of [3n * GI, 3n * GI, 2n * GI]) {
          expect((await promised(fixture.csi).controllerExpand(to(id, bytes))).capacityBytes).toBe(3n * GI)
        }
      })

      it("grows a published volume unless the driver is OFFLINE", async () => {
        const id = await fixture.createVolume(GI)
        await fixture.publish(id)
        expect(await statusOf(growDisk(id, 2n * GI))).toBe(mode === "OFFLINE" ? GrpcStatus.FAILED_PRECONDITION : 0)
      })
    }

    if (nodeExpand) {
      it("grows a published volume on the node, any number of times", async () => {
        const id = await fixture.createVolume(GI)
        if (controllerExpand) await growDisk(id, 2n * GI)
        const call = await onNode(id, 2n * GI)
        for (let time = 0; time < 2; time++) {
          expect([undefined, 2n * GI]).toContain((await promised(fixture.csi).nodeExpand(call)).capacityBytes)
        }
      })
    }

    it("takes a detached volume through the whole expansion, and owes nothing afterwards", async () => {
      const id = await fixture.createVolume(GI)
      const ports = { csi: fixture.csi, journal: simulateJournal(), maxWaitMs: 0 }
      const callsOf = ({ steps }: Outcome): string[] =>
        steps.flatMap(({ action }) => /.+ExpandVolume/.exec(action) ?? [])

      const detached = await run(expandCsiVolume({ id, size: "2Gi", volume: { state: "created" } }), ports)
      expect(detached.code).toBe(nodeExpand ? "VolumeNotOnNode" : "Expanded")
      expect(callsOf(detached)).toEqual(controllerExpand ? ["ControllerExpandVolume"] : [])

      const volume = {
        state: "node-published",
        path: await fixture.publish(id),
        size: nodeExpand ? GI : 2n * GI
      } as const
      const published = await run(expandCsiVolume({ id, size: "2Gi", volume }), ports)
      expect(published).toMatchObject({ code: "Expanded", details: { capacityBytes: String(2n * GI) } })
      expect(callsOf(published)).toEqual(nodeExpand ? ["NodeExpandVolume"] : [])
      expect(ports.journal.records.size).toBe(0)
    })
  })
}
