import { constants } from "node:fs"
import { open, type FileHandle } from "node:fs/promises"

/** Opens a file for the length of `use`. A file that it makes is its owner's alone. */
export async function withFile<A>(
  path: string,
  flags: string | number,
  use: (file: FileHandle) => Promise<A>
): Promise<A> {
  const file = await open(path, flags, 0o600)
  try {
    return await use(file)
  } finally {
    await file.close()
  }
}

/** Makes a new or removed name durable. */
export const syncFolder = (path: string): Promise<void> =>
  withFile(path, constants.O_RDONLY | constants.O_DIRECTORY, (folder) => folder.sync())

export async function readFully(file: FileHandle, buffer: Buffer, offset: number): Promise<Buffer> {
  for (let done = 0; done < buffer.length;) {
    const { bytesRead } = await file.read(buffer, done, buffer.length - done, offset + done)
    if (bytesRead === 0) throw new Error(`the data ends early, at byte ${offset + done}`)
    done += bytesRead
  }
  return buffer
}

export async function writeFully(file: FileHandle, buffer: Buffer, offset: number): Promise<void> {
  for (let done = 0; done < buffer.length;) {
    done += (await file.write(buffer, done, buffer.length - done, offset + done)).bytesWritten
  }
}

export const readBytes = (path: string, offset: bigint, length: number): Promise<Buffer> =>
  withFile(path, "r", (file) => readFully(file, Buffer.alloc(length), Number(offset)))
