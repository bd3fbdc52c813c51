// Paths and files that stay inside the workspace.

import { readlinkSync, realpathSync } from 'node:fs'
import { readFile, stat } from 'node:fs/promises'
import { basename, dirname, join, relative, resolve } from 'node:path'

export const DEFAULT_MAX_BYTES = 2 ** 20

/** The absolute form of `path`, which need not exist. Throws if it, or a symlink in it, leads out. */
export function resolveWorkspace(root: string, path = '.'): string {
  const absolute = resolve(root, path)
  if (/^\.\.(\/|$)/.test(relative(root, real(absolute)))) {
    throw new Error(`${JSON.stringify(path)} is outside the workspace`)
  }
  return absolute
}

export async function readText(
  root: string,
  path: string,
  { maxBytes = DEFAULT_MAX_BYTES } = {},
): Promise<string> {
  const absolute = resolveWorkspace(root, path)
  const found = await stat(absolute)
  if (!found.isFile()) throw new Error(`${JSON.stringify(path)} is not a file`)
  if (found.size > maxBytes) {
    throw new Error(`${JSON.stringify(path)} has ${found.size} bytes, more than maxBytes (${maxBytes})`)
  }
  return readFile(absolute, 'utf8')
}

/** Where a write to `path` would land, also through a symlink to something that is not there yet. */
function real(path: string): string {
  try {
    return realpathSync.native(path)
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error
  }
  const parent = real(dirname(path))
  let target: string
  try {
    target = readlinkSync(path)
  } catch {
    return join(parent, basename(path))
  }
  return real(resolve(parent, target))
}
