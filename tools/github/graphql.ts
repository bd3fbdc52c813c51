// The few parts of GitHub's GraphQL API that Whetstone uses, run under GitHub's own schema.

import { readFileSync } from 'node:fs'
import { call, DRAFT, get, gitea } from './backend.ts'
import { installed, type Json } from './description.ts'

const { buildSchema, graphql } = installed('graphql')
const file = new URL(
  '../../out/tools/github/node_modules/@octokit/graphql-schema/schema.graphql',
  import.meta.url,
)
let schema: Json

async function lastEditedAt(repo: string, number: number): Promise<string | null> {
  const reply = await fetch(`${gitea}/${repo}/issues/${number}/content-history/list`)
  const { results }: Json = await reply.json()
  return results ? results[0].name.match(/datetime="(.*?)"/)[1] : null
}

export function answer({ query, variables }: Json, token: string): Promise<Json> {
  const setPrefix =
    (prefix: string) =>
    async ({ input }: Json) => {
      const { title } = await get(input.pullRequestId)
      await call('PATCH', input.pullRequestId, { title: prefix + title.replace(DRAFT, '') }, token)
      return {}
    }
  const rootValue = {
    repository: ({ owner, name }: Json) => ({
      issue: ({ number }: Json) => ({ lastEditedAt: () => lastEditedAt(`${owner}/${name}`, number) }),
    }),
    convertPullRequestToDraft: setPrefix(DRAFT),
    markPullRequestReadyForReview: setPrefix(''),
  }
  schema ??= buildSchema(readFileSync(file, 'utf8'), { assumeValid: true })
  return graphql({ schema, source: query, rootValue, variableValues: variables })
}
