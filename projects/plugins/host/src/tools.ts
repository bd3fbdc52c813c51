// The tools that plugins have registered.

import { type Schema, Validator } from '@cfworker/json-schema'
import type { Context } from '@deepseek-ai/cordis'
import { Refusal } from './failure.ts'
import { keyOf } from './owner.ts'
import type { Key } from './protocol.ts'

export type Handler = (args: Record<string, unknown>, call: { signal: AbortSignal }) => unknown

export interface Definition {
  name: string
  description?: string
  inputSchema?: object
  examples?: unknown[]
}

export class Tool {
  readonly definition: Required<Definition>
  readonly handler: Handler
  private validator?: Validator

  constructor(definition: Definition, handler: Handler) {
    const { name, description = '', inputSchema = { type: 'object' }, examples = [] } = definition ?? {}
    const require = (holds: boolean, rule: string): void => {
      if (!holds) throw new TypeError(`ctx.tool(definition, handler): ${rule}`)
    }
    require(typeof name === 'string' && /^\S{1,128}$/.test(name), '`name` must be one word')
    require(typeof description === 'string', '`description` must be a string')
    require(isObject(inputSchema), '`inputSchema` must be a JSON Schema object')
    require(Array.isArray(examples) &&
      examples.every(isExample), '`examples` must be a list of { arguments, expect }')
    require(typeof handler === 'function', 'the handler must be a function')
    this.definition = JSON.parse(JSON.stringify({ name, description, inputSchema, examples }))
    this.handler = handler
  }

  /** Throws unless `args` fit the tool's schema. */
  check(args: Record<string, unknown>): void {
    this.validator ??= new Validator(structuredClone(this.definition.inputSchema) as Schema, '2020-12')
    const { errors } = this.validator.validate(args)
    if (errors.length === 0) return
    // The validator also reports each enclosing keyword, and takes a bad property for an extra one.
    const causes = errors.filter(({ keyword }) => keyword !== 'properties' && keyword !== 'false')
    const [first = errors[0]] = causes.filter(({ keywordLocation }) =>
      causes.every((other) => !other.keywordLocation.startsWith(`${keywordLocation}/`)),
    )
    const field = decodeURI(String(first?.instanceLocation)).replace('#', 'arguments').replaceAll('/', '.')
    throw new Refusal(
      'invalid_arguments',
      `${field}: ${first?.error} See the inputSchema in cordis_list_tools.`,
    )
  }
}

export class Tools {
  private readonly byPlugin = new Map<Key, Map<string, Tool>>()

  of(plugin: Key): ReadonlyMap<string, Tool> {
    return this.byPlugin.get(plugin) ?? new Map()
  }

  /** Lists `tool` under the entry that `ctx` belongs to, until `ctx` ends or the result is called. */
  add(ctx: Context, tool: Tool): () => void {
    const plugin = keyOf(ctx.fiber.entry)
    if (!plugin) throw new Error("a tool can only be registered on a plugin's own context")
    const { name } = tool.definition
    const tools = this.byPlugin.get(plugin) ?? new Map<string, Tool>()
    if (tools.has(name)) throw new Error(`the tool "${name}" is registered twice`)
    this.byPlugin.set(plugin, tools)
    return ctx.effect(() => {
      tools.set(name, tool)
      return () => void tools.delete(name)
    })
  }
}

export function isObject(value: unknown): value is object {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** A misspelt `expect` would make an example that cannot fail, so no other key is allowed. */
function isExample(example: unknown): boolean {
  if (!isObject(example) || ('arguments' in example && !isObject(example.arguments))) return false
  return Object.keys(example).every((key) => ['arguments', 'expect', 'name', 'description'].includes(key))
}
