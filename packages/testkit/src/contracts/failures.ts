import { PortError } from "@volguard/runtime"

/** The error that a call fails with. Throws if it succeeds, or fails with anything but a `PortError`. */
export const failureOf = (call: Promise<unknown>): Promise<PortError> =>
  call.then(
    () => Promise.reject(new Error("The call succeeded, and should have failed.")),
    (error: unknown) => (error instanceof PortError ? error : Promise.reject(error))
  )

/** Makes `count` calls at once. Gives `won` or the error's reason for each. */
export const raceOutcomes = (count: number, call: (racer: number) => Promise<unknown>): Promise<string[]> =>
  Promise.all(
    Array.from({ length: count }, (_, racer) =>
      call(racer).then(
        () => "won",
        (error: unknown) => (error instanceof PortError ? error.reason : Promise.reject(error))
      )
    )
  )
