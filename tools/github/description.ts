// GitHub's own description of its API: what a request may be, and what a reply must be.

import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'

// biome-ignore lint/suspicious/noExplicitAny: the description checks these values, and no type could
export type Json = any

export type Operation = { name: string; parts: Record<string, string>; described: Json }

const tools = new URL('../../out/tools/', import.meta.url)
export const installed = createRequire(new URL('github/', tools))
const api: Json = JSON.parse(readFileSync(new URL('github-api/api.github.com.json', tools), 'utf8'))

const Ajv = installed('ajv')
const [exact, fromText] = [false, true].map((coerceTypes) => {
  const ajv = new Ajv({ strict: false, logger: false, inlineRefs: false, validateSchema: false, coerceTypes })
  return installed('ajv-formats')(ajv)
})
const validators = new Map<Json, Json>()

const routes = Object.keys(api.paths).map((template) => {
  // The name of a branch may have slashes in it.
  const part = (name: string) =>
    /\/(git\/ref|branches)\/\{\w+\}$/.test(template) && /ref|branch/.test(name) ? '.+' : '[^/]+'
  const source = template.replace(
    /\{([\w-]+)\}/g,
    (_, name) => `(?<${name.replaceAll('-', '_')}>${part(name)})`,
  )
  return { template, pattern: new RegExp(`^${source}$`) }
})

export function findOperation(method: string, path: string): Operation | undefined {
  for (const { template, pattern } of routes) {
    const [match, described] = [pattern.exec(path), api.paths[template][method.toLowerCase()]]
    if (match && described) return { name: described.operationId, parts: { ...match.groups }, described }
  }
}

export function faultsOfRequest(
  { described, parts }: Operation,
  query: URLSearchParams,
  body: Json,
): string[] {
  const parameters: Json[] = (described.parameters ?? []).map(resolve)
  const given = [...query, ...Object.entries(parts)].flatMap(([name, value]) => {
    const parameter = parameters.find((it) => it.name === name)
    return parameter ? faults(fromText, parameter.schema, value) : [`unknown parameter ${name}`]
  })
  const schema = described.requestBody?.content['application/json'].schema
  if (!schema) return body === undefined ? given : [...given, 'it takes no body']
  const unknown = Object.keys(body ?? {}).filter((field) => !(field in resolve(schema).properties))
  return [...given, ...faults(exact, schema, body), ...unknown.map((field) => `unknown field ${field}`)]
}

/** Adds to `body` each field that the description requires, and says what is then still wrong with it. */
export function completeReply({ described }: Operation, status: number, body: Json): [Json, string[]] {
  // Any route can give these, and the description lists them for only some.
  const common = [401, 403, 404, 502].includes(status) ? api.components.responses.forbidden : undefined
  const response = described.responses[status] ?? common
  if (!response) return [body, [`the status ${status} is not described`]]
  const schema = resolve(response).content?.['application/json']?.schema
  if (!schema) return [body, []]
  const whole = complete(schema, body)
  return [whole, faults(exact, schema, whole)]
}

/** `value` as the schema called `name`, for a list whose items can be of several kinds. */
export function as(name: string, value: Json): Json {
  return complete(api.components.schemas[name], value)
}

function complete(described: Json, value: Json): Json {
  const schema = resolve(described)
  const choices = schema.oneOf ?? schema.anyOf
  if (value === null || (value === undefined && schema.nullable)) return null
  if (choices) return value ?? complete(choices[0], undefined)
  if (schema.allOf) return schema.allOf.reduce((sum: Json, part: Json) => complete(part, sum), value)
  if (schema.type === 'array') return (value ?? []).map((item: Json) => complete(schema.items, item))
  if (schema.type !== 'object' && !schema.properties) return value ?? placeholder(schema)
  const given = Object.keys(value ?? {}).filter((name) => value[name] !== undefined)
  const names = new Set<string>([...(schema.required ?? []), ...given])
  return Object.fromEntries(
    [...names].map((name) => [name, complete(schema.properties?.[name] ?? {}, value?.[name])]),
  )
}

function placeholder(schema: Json): Json {
  const byFormat: Json = {
    uri: 'https://example.com/',
    'date-time': '2020-01-01T00:00:00Z',
    email: 'a@example.com',
  }
  const byType: Json = { string: 'x', integer: 1, number: 1, boolean: false }
  return schema.enum?.[0] ?? byFormat[schema.format] ?? byType[schema.type]
}

function faults(ajv: Json, schema: Json, value: Json): string[] {
  if (!validators.has(schema)) validators.set(schema, ajv.compile(toJsonSchema(schema)))
  const validate = validators.get(schema)
  return validate(value) ? [] : [ajv.errorsText(validate.errors)]
}

/** OpenAPI 3.0 has `nullable` where JSON Schema has a type. Examples are no schemas, but may look like one. */
function toJsonSchema(described: Json): Json {
  const { nullable, example, examples, discriminator, ...schema } = resolve(described)
  for (const key of ['items', 'additionalProperties']) {
    if (typeof schema[key] === 'object') schema[key] = toJsonSchema(schema[key])
  }
  for (const key of ['oneOf', 'anyOf', 'allOf']) schema[key] &&= schema[key].map(toJsonSchema)
  schema.properties &&= Object.fromEntries(
    Object.entries(schema.properties).map(([name, it]) => [name, toJsonSchema(it)]),
  )
  return nullable ? { anyOf: [{ type: 'null' }, schema] } : schema
}

function resolve(value: Json): Json {
  if (!value.$ref) return value
  const path: string[] = value.$ref.split('/').slice(1)
  return resolve(path.reduce((parent, key) => parent[key], api))
}
