// The Gitea that keeps the stand-in's repositories, issues and users.

import type { Json } from './description.ts'

export const [gitea = '', administrator = ''] = [process.env.GITEA_URL, process.env.GITEA_TOKEN]

/** A refusal, which the stand-in passes on. */
export class Refusal extends Error {
  status: number

  constructor(status: number, message: string) {
    super(message)
    this.status = status
  }
}

export async function call(method: string, route: string, body?: Json, token = administrator): Promise<Json> {
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' }
  const reply = await fetch(`${gitea}/api/v1${route}`, { method, headers, body: JSON.stringify(body) })
  const json: Json = await reply.json()
  if (!reply.ok) throw new Refusal(reply.status === 409 ? 422 : reply.status, json.message)
  return json
}

export const get = (route: string): Promise<Json> => call('GET', route)

export async function getAll(route: string, items = (page: Json): Json[] => page): Promise<Json[]> {
  const all = []
  for (let number = 1; ; number++) {
    const page = items(await get(`${route}${route.includes('?') ? '&' : '?'}page=${number}`))
    if (!page?.length) return all
    all.push(...page)
  }
}

export const DRAFT = 'WIP: '
