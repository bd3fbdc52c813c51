// Getting, listing, creating and claiming tasks: beside Backlog.md, and as the store grows.

import assert from 'node:assert/strict'
import { median, medianMs } from '../bench.mjs'

/** @typedef {import('../bench.mjs').Bench} Bench */
/** @typedef {Record<'get' | 'list' | 'create', (index: number) => Promise<void>>} Operations */

const SMALL = 1000
const LARGE = 100_000
const ROUNDS = 5
const CALLS = 40
const BATCH = 100

const TEXT = 'The importer drops the last row of a file that has no final newline. '.repeat(6)
const CRITERIA = ['The last row is imported', 'A test covers it', 'The manual says so']

/** @param {Bench} bench */
export async function run(bench) {
  const [small, large] = [await whetstone(bench, SMALL), await whetstone(bench, LARGE)]
  const peer = await backlog(bench)
  console.log(`  a default list: ${small.listBytes} bytes`)
  for (const name of /** @type {const} */ (['get', 'list', 'create', 'claim'])) {
    const subjects = [small[name], large[name], ...(name === 'claim' ? [] : [peer[name]])]
    const [ours = NaN, grown = NaN, theirs] = await inTurns(subjects)
    const measure = `${name} among ${SMALL} tasks`
    if (theirs) bench.report({ measure, unit: 'ms', ours, peer: 'Backlog.md', theirs })
    const among = { measure: `${name} among ${LARGE} tasks`, peer: `among ${SMALL}` }
    bench.report({ ...among, unit: 'ms', ours: grown, theirs: ours })
  }
}

/**
 * The median time of each operation. They take turns, so that a slow spell costs them alike.
 * @param {((index: number) => Promise<void>)[]} operations
 */
async function inTurns(operations) {
  /** @type {{ operation: (index: number) => Promise<void>, times: number[] }[]} */
  const samples = operations.map((operation) => ({ operation, times: [] }))
  for (let round = 0; round < ROUNDS; round++) {
    for (const [place, { operation, times }] of samples.entries()) {
      // The peer comes third, and is too slow to call as often.
      const calls = place < 2 ? CALLS : 3
      times.push(await medianMs(calls, (index) => operation(round * CALLS + index)))
    }
  }
  return samples.map(({ times }) => median(times))
}

/**
 * Spreads calls over all the tasks.
 * @param {number} index
 * @param {number} count
 */
const scattered = (index, count) => (index * 7919) % count

/**
 * @param {Bench} bench
 * @param {number} count
 */
async function whetstone(bench, count) {
  const client = await bench.serve(bench.repository())
  /** @param {number} index */
  const task = (index) => ({
    title: `Task ${index}`,
    prompt: TEXT,
    criteria: CRITERIA.map((text) => ({ text })),
  })
  /** @type {string[]} */
  const ids = []
  while (ids.length < count) {
    const tasks = Array.from({ length: BATCH }, (_, index) => task(ids.length + index))
    for (const { id } of (await client.call('task_put', { tasks })).tasks) ids.push(id)
  }
  /** @type {Operations & { claim: () => Promise<void> }} */
  const operations = {
    get: async (index) => {
      const reply = await client.call('workflow_get', { task: ids[scattered(index, count)], detail: true })
      assert.equal(reply.contract.prompt, TEXT)
    },
    list: async () => assert.equal((await client.call('task_list')).tasks.length, 20),
    create: async (index) => assert((await client.call('task_put', { tasks: [task(count + index)] })).ok),
    claim: async () => assert((await client.call('task_claim')).task),
  }
  return { ...operations, listBytes: JSON.stringify(await client.call('task_list')).length }
}

/**
 * @param {Bench} bench
 * @returns {Promise<Operations>}
 */
async function backlog(bench) {
  /** @param {number} number */
  const file = (number) => `---
id: TASK-${number}
title: Task ${number}
status: To Do
assignee: []
created_date: '2026-01-01 00:00'
labels: []
dependencies: []
---

## Description

<!-- SECTION:DESCRIPTION:BEGIN -->
${TEXT}
<!-- SECTION:DESCRIPTION:END -->

## Acceptance Criteria
<!-- AC:BEGIN -->
${CRITERIA.map((text, index) => `- [ ] #${index + 1} ${text}`).join('\n')}
<!-- AC:END -->
`
  const numbers = Array.from({ length: SMALL }, (_, index) => index + 1)
  const root = bench.repository({
    ...Object.fromEntries(numbers.map((number) => [`backlog/tasks/task-${number} - Task.md`, file(number)])),
    // Its quickest settings: it looks at no other branch and no remote.
    'backlog/config.yml': `project_name: "bench"
default_status: "To Do"
statuses: ["To Do", "In Progress", "Done"]
remote_operations: false
check_active_branches: false
auto_commit: false
`,
  })
  const client = await bench.serve(root, [bench.installed('peers/node_modules/.bin/backlog'), 'mcp', 'start'])
  return {
    get: async (index) => {
      assert.match(await client.call('task_view', { id: `TASK-${scattered(index, SMALL) + 1}` }), /last row/)
    },
    list: async () => assert.match(await client.call('task_list', { limit: 20 }), /TASK-1\b/),
    create: async (index) => {
      const task = { title: `New ${index}`, description: TEXT, acceptanceCriteria: CRITERIA }
      assert.match(await client.call('task_create', task), /TASK-1\d{3}/)
    },
  }
}
