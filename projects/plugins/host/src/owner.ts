// Whose code is running, so that output, children and faults are put down to the right plugin.

import { AsyncLocalStorage } from 'node:async_hooks'
import type { Entry } from '@deepseek-ai/cordis-plugin-loader'
import type { Key } from './protocol.ts'

export interface Owner {
  plugin: Key
  /** Present inside a tool's handler. */
  call?: {
    live: boolean
    /** Run when the call ends, however it ends. */
    cleanups: Set<() => void>
  }
}

export const owner = new AsyncLocalStorage<Owner | undefined>()

/** The plugin that an entry of a scope is, or belongs to if a nested list names it. */
export function keyOf(entry: Entry | undefined): Key | undefined {
  const carrier = entry?.parent.tree.ctx.fiber.entry
  if (!entry || !carrier) return undefined
  return keyOf(carrier) ?? `${carrier.options.id}:${entry.options.id}`
}
