// An MCP client on stdio that adds as little as it can to what it measures.

import { spawn } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { createInterface } from 'node:readline'

/** @typedef {ReturnType<typeof JSON.parse>} Json */

export class Client {
  #server
  #exited
  #lastId = 0
  /** @type {Map<number, PromiseWithResolvers<Json>>} */
  #pending = new Map()

  /**
   * @param {string[]} command
   * @param {string} cwd
   * @param {NodeJS.ProcessEnv} env
   */
  constructor([file = '', ...args], cwd, env) {
    this.#server = spawn(file, args, { cwd, env, stdio: ['pipe', 'pipe', 'inherit'] })
    this.#exited = new Promise((resolve) => this.#server.on('exit', resolve))
    this.#exited.then(() => {
      for (const { reject } of this.#pending.values()) reject(new Error(`${file} has exited`))
    })
    createInterface({ input: this.#server.stdout }).on('line', (line) => {
      const { id, result, error } = JSON.parse(line)
      if (error) this.#pending.get(id)?.reject(new Error(line))
      else this.#pending.get(id)?.resolve(result)
      this.#pending.delete(id)
    })
  }

  async initialize() {
    const clientInfo = { name: 'bench', version: '1' }
    await this.request('initialize', { protocolVersion: '2025-11-25', capabilities: {}, clientInfo })
    this.#write({ method: 'notifications/initialized' })
  }

  /**
   * @param {string} method
   * @param {object} params
   * @returns {Promise<Json>}
   */
  request(method, params) {
    const pending = Promise.withResolvers()
    this.#pending.set(++this.#lastId, pending)
    this.#write({ id: this.#lastId, method, params })
    return pending.promise
  }

  /**
   * Calls a tool that must succeed, and gives its structured reply or else its text.
   * @param {string} name
   * @param {object} args
   * @returns {Promise<Json>}
   */
  async call(name, args = {}) {
    const result = await this.request('tools/call', { name, arguments: args })
    if (result.isError) throw new Error(`${name}: ${JSON.stringify(result.content)}`)
    return result.structuredContent ?? result.content[0].text
  }

  /**
   * The resident memory of the server's own process.
   * @param {'VmRSS' | 'VmHWM'} field now, or at its peak
   */
  residentMb(field = 'VmRSS') {
    const status = readFileSync(`/proc/${this.#server.pid}/status`, 'utf8')
    return (Number(status.match(`${field}:\\s*(\\d+)`)?.[1]) * 1024) / 1e6
  }

  async close() {
    this.#server.stdin.end()
    this.#server.kill()
    await this.#exited
  }

  /** @param {object} message */
  #write(message) {
    this.#server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)
  }
}
