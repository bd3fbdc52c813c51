// Finding a syntax error and its place, which Node does not give for a module.

import { loadDeferred } from './deferred.ts'

export interface Mistake {
  message: string
  line: number
  column: number
}

export function findSyntaxError(source: string): Mistake | undefined {
  const { parse } = loadDeferred('acorn')
  try {
    parse(source.replace(/^\uFEFF/, ''), { ecmaVersion: 'latest', sourceType: 'module' })
    return undefined
  } catch (error) {
    const { message, loc } = error as Error & { loc?: { line: number; column: number } }
    if (!loc) throw error
    return { message: message.replace(/ \(\d+:\d+\)$/, ''), line: loc.line, column: loc.column + 1 }
  }
}
