// Telling whether a file has changed since it was read.

import { readFileSync, statSync } from 'node:fs'

/** File systems round their times, so a write this soon after another may leave them the same. */
const COARSEST_CLOCK_MS = 2500

export interface Stamp {
  path: string
  identity: string
  /** The contents, kept and compared for as long as the times could hide a write. */
  bytes?: Uint8Array
}

/** Take it before the file is read: then a write at any later moment shows as a change. */
export function stamp(path: string): Stamp {
  const { identity, recent } = look(path)
  return { path, identity, bytes: recent ? contents(path) : undefined }
}

export function hasChanged(stamp: Stamp): boolean {
  const { identity, recent } = look(stamp.path)
  if (identity !== stamp.identity) return true
  if (stamp.bytes && Buffer.compare(stamp.bytes, contents(stamp.path)) !== 0) return true
  if (!recent) stamp.bytes = undefined
  return false
}

function look(path: string): { identity: string; recent: boolean } {
  try {
    const stat = statSync(path, { throwIfNoEntry: false })
    if (!stat?.isFile()) return { identity: stat ? `directory ${stat.ino}` : 'absent', recent: false }
    const identity = `${stat.ino} ${stat.size} ${stat.mtimeMs} ${stat.ctimeMs}`
    return { identity, recent: Date.now() - stat.ctimeMs < COARSEST_CLOCK_MS }
  } catch {
    return { identity: 'unreachable', recent: false }
  }
}

function contents(path: string): Uint8Array {
  try {
    return readFileSync(path)
  } catch {
    return new Uint8Array()
  }
}
