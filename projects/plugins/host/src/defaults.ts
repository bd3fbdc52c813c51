// Filling in the `default`s of a tool's input schema.

import type { Schema } from '@cfworker/json-schema'
import { isObject } from './tools.ts'

/** `value` with a copy of the default of each property that it lacks, at any depth. */
export function withDefaults<T>(value: T, schema: Schema | boolean | undefined): T {
  if (!isObject(schema)) return value
  if (Array.isArray(value)) return value.map((item) => withDefaults(item, schema.items as Schema)) as T
  if (!isObject(value) || !schema.properties) return value
  const fields = new Map(Object.entries(value))
  for (const [name, property] of Object.entries(schema.properties)) {
    if (!isObject(property)) continue
    if (!fields.has(name) && 'default' in property) fields.set(name, structuredClone(property.default))
    if (fields.has(name)) fields.set(name, withDefaults(fields.get(name), property))
  }
  return Object.fromEntries(fields) as T
}
