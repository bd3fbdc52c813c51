// What every suite needs: scratch repositories, servers, timing and a way to report.

import { execFileSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Client } from './client.mjs'

export class Bench {
  /** The binary under test. */
  whetstone = String(process.env.WHETSTONE_BIN)
  /** Holds all that the suite makes, and is removed after it. */
  dir = realpathSync(mkdtempSync(join(tmpdir(), 'whetstone-bench-')))
  env = {
    ...process.env,
    WHETSTONE_STATE_DIR: join(this.dir, 'state'),
    GIT_AUTHOR_NAME: 'Bench',
    GIT_AUTHOR_EMAIL: 'bench@example.com',
    GIT_COMMITTER_NAME: 'Bench',
    GIT_COMMITTER_EMAIL: 'bench@example.com',
  }
  /** @type {Client[]} */
  #clients = []

  /** @param {string} path something that tools/setup installs */
  installed(path) {
    return fileURLToPath(new URL(`../../out/tools/${path}`, import.meta.url))
  }

  /**
   * Makes a git repository whose one commit holds `files`, and gives its path.
   * @param {Record<string, string>} files
   */
  repository(files = {}) {
    const root = mkdtempSync(join(this.dir, 'repo-'))
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(root, path)), { recursive: true })
      writeFileSync(join(root, path), text)
    }
    this.exec(root, 'git', ['init', '--quiet', '--initial-branch=main'])
    this.exec(root, 'git', ['add', '--all'])
    this.exec(root, 'git', ['commit', '--quiet', '--allow-empty', '--message=Begin'])
    return root
  }

  /**
   * Runs a program that must succeed, and gives its output.
   * @param {string} cwd
   * @param {string} file
   * @param {string[]} args
   */
  exec(cwd, file, args) {
    return execFileSync(file, args, { cwd, env: this.env, encoding: 'utf8', stdio: 'pipe' })
  }

  /**
   * Starts an MCP server on stdio, by default Whetstone, and waits for its first reply.
   * @param {string} cwd
   * @param {string[]} command
   * @param {Record<string, string>} env
   */
  async serve(cwd, command = [this.whetstone, 'serve'], env = {}) {
    const client = new Client(command, cwd, { ...this.env, ...env })
    this.#clients.push(client)
    await client.initialize()
    return client
  }

  /**
   * Prints Whetstone's figure beside a peer's, and their ratio.
   * @param {object} row
   * @param {string} row.measure
   * @param {string} row.unit
   * @param {number} row.ours
   * @param {string} row.peer
   * @param {number} row.theirs
   */
  report({ measure, unit, ours, peer, theirs }) {
    const figure = (/** @type {number} */ value) => String(Number(value.toPrecision(3)))
    const comparison =
      ours < theirs ? `${figure(theirs / ours)} times less` : `${figure(ours / theirs)} times as much`
    console.log(`  ${measure}: ${figure(ours)} ${unit}; ${peer}: ${figure(theirs)} ${unit}; ${comparison}`)
  }

  async close() {
    await Promise.all(this.#clients.map((client) => client.close()))
    rmSync(this.dir, { recursive: true, force: true })
  }
}

/**
 * That many files of 60 lines, by their paths.
 * @param {number} count
 * @returns {Record<string, string>}
 */
export function sourceFiles(count) {
  const files = Array.from({ length: count }, (_, file) => [
    `src/${file % 100}/${file}.js`,
    Array.from({ length: 60 }, (_, line) => `export const value${line} = ${file * line}\n`).join(''),
  ])
  return Object.fromEntries(files)
}

/** @param {number[]} values */
export function median(values) {
  const sorted = values.toSorted((a, b) => a - b)
  return (Number(sorted[sorted.length >> 1]) + Number(sorted[(sorted.length - 1) >> 1])) / 2
}

/**
 * The median time of `count` runs of `work`, in milliseconds.
 * @param {number} count
 * @param {(index: number) => unknown} work
 */
export async function medianMs(count, work) {
  const times = []
  for (let index = 0; index < count; index++) {
    const start = performance.now()
    await work(index)
    times.push(performance.now() - start)
  }
  return median(times)
}
