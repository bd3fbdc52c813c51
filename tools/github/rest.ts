// GitHub's REST operations, by their ids in its description, each answered from Gitea.

import { call, DRAFT, get, getAll } from './backend.ts'
import { as, type Json } from './description.ts'

export type Asked = {
  /** `/repos/OWNER/NAME`. */
  repo: string
  parts: Record<string, string>
  query: URLSearchParams
  body: Json
  token: string
}

/** Open issues besides Gitea's, which nobody has touched for years. */
export const backlog: Json[] = []

/** A status whose name begins with this is shown as a job of GitHub Actions, with its description as the log. */
const JOB = 'actions/'
export const logs = new Map<string, string>()

const user = (it: Json) => it && { login: it.login, id: it.id, type: 'User' }
const label = ({ name, color }: Json) => ({ name, color })
const comment = (it: Json) => ({ id: it.id, user: user(it.user), body: it.body })

const issue = (it: Json) => ({
  number: it.number,
  html_url: it.html_url,
  state: it.state,
  title: it.title,
  body: it.body || null,
  user: user(it.user),
  labels: it.labels.map(label),
  updated_at: it.updated_at,
  pull_request: it.pull_request ? {} : undefined,
})

const pull = (repo: string, it: Json) => ({
  number: it.number,
  node_id: `${repo}/pulls/${it.number}`,
  html_url: it.html_url,
  state: it.state,
  title: it.title.replace(DRAFT, ''),
  draft: it.draft,
  body: it.body || null,
  user: user(it.user),
  merged: it.merged,
  merged_at: it.merged_at,
  merged_by: user(it.merged_by),
  merge_commit_sha: it.merge_commit_sha,
  head: { ref: it.head.label, sha: it.head.sha },
  base: { ref: it.base.ref, sha: it.base.sha },
})

function event(it: Json): Json[] {
  const common = { id: it.id, actor: user(it.user), created_at: it.created_at }
  if (it.type === 'change_title') return [as('renamed-issue-event', { ...common, event: 'renamed' })]
  const event = it.body ? 'labeled' : 'unlabeled'
  return it.type === 'label' ? [as(`${event}-issue-event`, { ...common, event, label: label(it.label) })] : []
}

const statuses = ({ repo, parts }: Asked) =>
  getAll(`${repo}/commits/${parts.ref}/status`, (page) => page.statuses)
const STATES: Json = { REQUEST_CHANGES: 'CHANGES_REQUESTED', COMMENT: 'COMMENTED' }

export const operations: Record<string, (asked: Asked) => Promise<Json>> = {
  'repos/get': async ({ repo, token }) => {
    const { default_branch, archived, has_issues, permissions } = await call('GET', repo, undefined, token)
    return { default_branch, archived, has_issues, permissions }
  },
  'repos/get-collaborator-permission-level': async ({ repo, parts }) => {
    const { permission } = await get(`${repo}/collaborators/${parts.username}/permission`)
    return { permission: permission.replace('owner', 'admin') }
  },
  'repos/get-branch-rules': async ({ repo, parts }) => {
    const covers = (rule: Json) => parts.branch?.startsWith(rule.rule_name.replace(/\*+$/, ''))
    return (await get(`${repo}/branch_protections`))
      .filter(covers)
      .map(() => ({ type: 'update', ruleset_id: 1 }))
  },
  'repos/get-repo-ruleset': async () => ({ current_user_can_bypass: 'never' }),
  'git/get-ref': async ({ repo, parts }) => {
    const branch = await get(`${repo}/branches/${parts.ref?.replace('heads/', '')}`)
    return { object: { sha: branch.commit.id } }
  },

  'issues/list-for-repo': async ({ repo, query }) => {
    const [state, since, wanted] = ['state', 'since', 'labels'].map((name) => query.get(name))
    const all = [...(await getAll(`${repo}/issues?state=${state ?? 'open'}`)), ...backlog]
    const recent = all.filter((it) => !since || new Date(it.updated_at) >= new Date(since))
    return recent.filter((it) => !wanted || it.labels.some((own: Json) => own.name === wanted)).map(issue)
  },
  'issues/get': async ({ repo, parts }) => issue(await get(`${repo}/issues/${parts.issue_number}`)),
  'issues/create': async ({ repo, body, token }) => issue(await call('POST', `${repo}/issues`, body, token)),
  'issues/list-events': async ({ repo, parts }) =>
    (await get(`${repo}/issues/${parts.issue_number}/timeline`)).flatMap(event),
  'issues/list-dependencies-blocked-by': async ({ repo, parts }) =>
    (await getAll(`${repo}/issues/${parts.issue_number}/dependencies`)).map(issue),
  'issues/list-comments': async ({ repo, parts }) =>
    (await get(`${repo}/issues/${parts.issue_number}/comments`)).map(comment),
  'issues/create-comment': async ({ repo, parts, body, token }) =>
    comment(await call('POST', `${repo}/issues/${parts.issue_number}/comments`, body, token)),

  'pulls/list': async ({ repo, query }) => {
    const all = await getAll(`${repo}/pulls?state=${query.get('state') ?? 'open'}`)
    return all
      .filter((it) => `${it.base.repo.owner.login}:${it.head.label}` === query.get('head'))
      .map((it) => pull(repo, it))
  },
  'pulls/get': async ({ repo, parts }) => pull(repo, await get(`${repo}/pulls/${parts.pull_number}`)),
  'pulls/create': async ({ repo, body, token }) => {
    const title = (body.draft ? DRAFT : '') + body.title
    return pull(repo, await call('POST', `${repo}/pulls`, { ...body, title }, token))
  },
  'pulls/update': async ({ repo, parts, body, token }) =>
    pull(repo, await call('PATCH', `${repo}/pulls/${parts.pull_number}`, body, token)),
  'pulls/list-reviews': async ({ repo, parts }) =>
    (await get(`${repo}/pulls/${parts.pull_number}/reviews`)).map((it: Json) => ({
      ...comment(it),
      state: it.dismissed ? 'DISMISSED' : (STATES[it.state] ?? it.state),
      commit_id: it.commit_id,
    })),
  'pulls/list-review-comments': async ({ repo, parts }) => {
    const route = `${repo}/pulls/${parts.pull_number}/reviews`
    const lists = await Promise.all((await get(route)).map((it: Json) => get(`${route}/${it.id}/comments`)))
    return lists.flat().map((it: Json) => ({
      ...comment(it),
      pull_request_review_id: it.pull_request_review_id,
      path: it.path,
      line: it.position,
      diff_hunk: it.diff_hunk,
    }))
  },

  'repos/get-combined-status-for-ref': async (asked) => ({
    statuses: (await statuses(asked))
      .filter((it) => !it.context.startsWith(JOB))
      .map(({ context, status, description }) => ({ context, state: status, description })),
  }),
  'checks/list-for-ref': async (asked) => ({
    check_runs: (await statuses(asked))
      .filter((it) => it.context.startsWith(JOB))
      .map(({ id, context, status, description }) => {
        logs.set(String(id), `2026-01-02T03:04:05.6789012Z ${description}\n`)
        return {
          id,
          name: context,
          status: 'completed',
          conclusion: status,
          app: { slug: 'github-actions', owner: as('simple-user', {}) },
        }
      }),
  }),
}
