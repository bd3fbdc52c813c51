// Turning what was thrown into something that a plugin's author can act on.

import { relative } from 'node:path'
import { fileURLToPath } from 'node:url'
import { inspect } from 'node:util'
import type { Failure } from './protocol.ts'

/** A failure with one of the public error codes. */
export class Refusal extends Error {
  readonly failure: Failure

  constructor(code: string, message: string, place: Pick<Failure, 'line' | 'column'> = {}) {
    super(message)
    this.failure = { code, message, ...place }
  }
}

export interface Explanation {
  message: string
  line?: number
}

/** The error's own words, and the first place in the plugin's code that its stack names. */
export function explain(thrown: unknown, root: string): Explanation {
  if (!(thrown instanceof Error)) return { message: typeof thrown === 'string' ? thrown : inspect(thrown) }
  const words = `${thrown.name}: ${thrown.message}`
  const places = String(thrown.stack).matchAll(/(file:\/\/\S+?|(?<=^|\(|at )\/[^\n]+?):(\d+)(?::\d+)?\)?$/gm)
  const own = [...places].filter(([, file]) => file !== __filename)
  const [, file, line] = own.find(([, file]) => !file?.includes('/node_modules/')) ?? own[0] ?? []
  if (!file) return { message: words }
  const path = relative(root, file.startsWith('file:') ? fileURLToPath(file) : file)
  return { message: `${words} (${path}:${line})`, line: Number(line) }
}
