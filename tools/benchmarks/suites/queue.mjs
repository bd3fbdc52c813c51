// A shift of many jobs with a slow check: how long it takes to land all, and how often the gate runs.

import assert from 'node:assert/strict'
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { medianMs } from '../bench.mjs'

/** @typedef {import('../bench.mjs').Bench} Bench */

const [TASKS, JOBS, CHECK_S] = [40, 8, 5]
const AGENT = 'name=$(sed -n "s/^# //p"); echo "$name" > "$name"'

/** @param {Bench} bench */
export async function run(bench) {
  // A benchmark has no need to keep the machine awake.
  const bin = join(bench.dir, 'bin')
  mkdirSync(bin)
  writeFileSync(join(bin, 'systemd-inhibit'), '#!/bin/sh\n', { mode: 0o755 })
  Object.assign(bench.env, { PATH: `${bin}:${process.env.PATH}` })

  const ideal = { unit: 'ms', peer: 'the ideal', theirs: (TASKS / JOBS) * CHECK_S * 1000 }
  const sound = await shift(bench, [])
  assert.equal(sound.landed.length, TASKS)
  bench.report({ ...ideal, measure: `${TASKS} independent tasks`, ours: sound.ms })
  console.log(`  runs of the gate for each: ${sound.runs / TASKS}`)

  // The fifth of each five passes by itself, and fails together with the first.
  const pairs = Array.from({ length: TASKS / 5 }, (_, five) => [`task-${five * 5}`, `task-${five * 5 + 4}`])
  const mixed = await shift(bench, pairs)
  for (const pair of pairs) assert.equal(pair.filter((name) => mixed.landed.includes(name)).length, 1)
  assert.equal(mixed.landed.length, TASKS - pairs.length)
  bench.report({ ...ideal, measure: 'with one in five failing after a merge', ours: mixed.ms })
  console.log(`  all ${mixed.landed.length} others landed; runs of the gate for each: ${mixed.runs / TASKS}`)
}

/**
 * Works on the tasks, each of which adds a file. The gate fails on a tree that has both of any `pairs`.
 * @param {Bench} bench
 * @param {string[][]} pairs
 */
async function shift(bench, pairs) {
  // Each run leaves a mark in a folder that its checkout keeps.
  const steps = ['mkdir -p runs', 'touch runs/run-$$-$(date +%s)', `sleep ${CHECK_S}`]
  const check = [...steps, ...pairs.map((pair) => `! ls ${pair.join(' ')}`)].join(' && ')
  const root = bench.repository({
    '.whetstone/config.toml': `[gate]\ncache = ["runs"]\n\n[[gate.check]]\nid = "slow"\nrun = '${check}'\n`,
  })
  bench.exec(root, bench.whetstone, ['freeze', '--yes'])
  const tasks = Array.from({ length: TASKS }, (_, number) => ({
    title: `task-${number}`,
    criteria: [{ text: 'It is done.', run: `test -f task-${number}` }],
  }))
  bench.exec(root, bench.whetstone, ['call', 'task_put', JSON.stringify({ tasks })])

  const work = ['work', '--agent-command', AGENT, '--jobs', `${JOBS}`, '--attempts', '1']
  const ms = await medianMs(1, () => bench.exec(root, bench.whetstone, work))
  const id = readFileSync(join(root, '.git/whetstone-id'), 'utf8').trim()
  const left = readdirSync(join(bench.env.WHETSTONE_STATE_DIR, id, 'checkouts'), { recursive: true })
  const files = bench.exec(root, 'git', ['ls-tree', '--name-only', 'whetstone/landed']).split('\n')
  return {
    ms,
    runs: left.filter((path) => /\/run-[\d-]+$/.test(String(path))).length,
    landed: files.filter((name) => name.startsWith('task-')),
  }
}
