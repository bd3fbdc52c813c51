// What a shift itself costs for each task, with an agent and a check that take no time.
// WHETSTONE_BENCH_TASKS and WHETSTONE_BENCH_FILES make it smaller.

import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { median, medianMs, sourceFiles } from '../bench.mjs'

/** @typedef {import('../bench.mjs').Bench} Bench */

const TASKS = Number(process.env.WHETSTONE_BENCH_TASKS ?? 1000)
const FILES = Number(process.env.WHETSTONE_BENCH_FILES ?? 5000)
/** A task's cost is the median of this many around it. */
const WINDOW = Math.min(19, TASKS >> 1)
const BATCH = 100

const SETTINGS = '[[gate.check]]\nid = "nothing"\nrun = "true"\n'
const SHELL_LOOP = `git worktree add --quiet -b "task-$1" "../loop-$1" main
  echo "$1" > "../loop-$1/done-$1" && git -C "../loop-$1" add --all && git -C "../loop-$1" commit --quiet --message "Task $1"
  git merge --quiet "task-$1" && git worktree remove "../loop-$1"`

/** @param {Bench} bench */
export async function run(bench) {
  const files = sourceFiles(FILES)
  const plain = bench.repository(files)
  const theirs = await medianMs(WINDOW, (index) =>
    bench.exec(plain, 'sh', ['-ec', SHELL_LOOP, 'sh', `${index}`]),
  )

  const { costs, peakMb } = await shift(
    bench,
    bench.repository({ ...files, '.whetstone/config.toml': SETTINGS }),
  )
  const [early, late] = [median(costs.slice(0, WINDOW)), median(costs.slice(-WINDOW))]
  const measure = `a task among ${FILES} files`
  bench.report({ measure, unit: 'ms', ours: early, peer: 'a shell loop', theirs })
  const growth = { measure: `the last of ${TASKS} tasks`, peer: 'the first' }
  bench.report({ ...growth, unit: 'ms', ours: late, theirs: early })
  console.log(`  the supervisor's peak memory: ${peakMb.toFixed(1)} MB`)
}

/**
 * Lands all the tasks. Gives the time from each agent's start to the next one's, and the peak memory.
 * @param {Bench} bench
 * @param {string} root
 */
async function shift(bench, root) {
  bench.exec(root, bench.whetstone, ['freeze', '--yes'])
  for (let first = 0; first < TASKS; first += BATCH) {
    const tasks = Array.from({ length: Math.min(BATCH, TASKS - first) }, (_, index) => ({
      title: `done-${first + index}`,
      criteria: [{ text: 'It is done.', run: `test -f done-${first + index}` }],
    }))
    bench.exec(root, bench.whetstone, ['call', 'task_put', JSON.stringify({ tasks })])
  }
  // A benchmark has no need to keep the machine awake.
  const bin = join(bench.dir, 'bin')
  mkdirSync(bin)
  writeFileSync(join(bin, 'systemd-inhibit'), '#!/bin/sh\n', { mode: 0o755 })
  const env = { ...bench.env, PATH: `${bin}:${process.env.PATH}` }
  const agent = 'name=$(sed -n "s/^# //p"); echo "$name" > "$name"'
  const child = spawn(bench.whetstone, ['work', '--agent-command', agent], {
    cwd: root,
    env,
    stdio: 'ignore',
  })

  let peakKb = 0
  const watching = setInterval(() => {
    const status = readFileSync(`/proc/${child.pid}/status`, 'utf8')
    peakKb = Math.max(peakKb, Number(status.match(/VmHWM:\s*(\d+)/)?.[1] ?? 0))
  }, 20)
  const [code] = await once(child, 'exit')
  clearInterval(watching)

  const report = JSON.parse(bench.exec(root, bench.whetstone, ['report', '--json']))
  assert.deepEqual([code, report.landed.length], [0, TASKS], report.stop_detail)
  /** @type {number[]} */
  const starts = report.attempts.map((/** @type {{ began_at: string }} */ it) => Date.parse(it.began_at))
  return {
    costs: starts.slice(1).map((start, index) => start - Number(starts[index])),
    peakMb: peakKb / 1000,
  }
}
