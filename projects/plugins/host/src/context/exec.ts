// Running a program for a plugin.

import type { Context } from '@deepseek-ai/cordis'
import type { ExecOptions, ExecResult } from '../../whetstone.d.ts'
import { State } from '../activity.ts'
import { owner } from '../owner.ts'
import { DEFAULT_MAX_BYTES, resolveWorkspace } from './files.ts'

const DEFAULT_TIMEOUT_MS = 30_000
/** A daemon that has left the process group may hold the pipes open for ever. */
const DRAIN_MS = 1000

export async function exec(
  ctx: Context,
  root: string,
  file: string,
  args: string[] = [],
  options: ExecOptions = {},
): Promise<ExecResult> {
  const { timeoutMs = DEFAULT_TIMEOUT_MS, maxBytes = DEFAULT_MAX_BYTES } = options
  if (!Array.isArray(args)) throw new TypeError('ctx.exec(file, args, options): `args` must be an array')
  const gap = args.findIndex((arg) => arg === undefined || arg === null)
  if (gap >= 0) throw new TypeError(`ctx.exec(file, args, options): args[${gap}] is ${args[gap]}`)
  const variables = Object.entries({ ...process.env, ...options.env }).filter(([, value]) => value != null)
  const env = Object.fromEntries(variables) as NodeJS.ProcessEnv
  const cwd = resolveWorkspace(root, options.cwd)
  const started = owner.getStore()?.call
  const call = started?.live ? started : undefined
  const { spawn } = await import('node:child_process')
  if (call && !call.live) throw new Error(`${file} was not started, because its call had ended`)

  const child = spawn(file, args, { cwd, env, detached: true })
  let exited = false
  let failure: string | undefined
  const kill = (why?: string): void => {
    if (exited || !child.pid) return
    failure ??= why
    try {
      process.kill(-child.pid, 'SIGKILL')
    } catch {
      // The group is empty already.
    }
  }
  const abandon = () => kill('was killed because its call or plugin ended')
  const timer = setTimeout(kill, Math.min(timeoutMs, 2 ** 31 - 1), `timed out after ${timeoutMs} ms`)
  // A disposer, or a call that outlives its version, may still run programs.
  const isRunning = ctx.fiber.uid !== null && ctx.fiber.state !== State.unloading
  const release = isRunning ? ctx.effect(() => abandon) : undefined
  call?.cleanups.add(abandon)

  let room = maxBytes
  const collect = (stream: NodeJS.ReadableStream): Buffer[] => {
    const chunks: Buffer[] = []
    stream.on('data', (chunk: Buffer) => {
      if (room > 0) chunks.push(chunk.subarray(0, room))
      room -= chunk.length
      if (room < 0) kill()
    })
    return chunks
  }
  const [stdout, stderr] = [collect(child.stdout), collect(child.stderr)]
  child.stdin.on('error', () => {}).end(options.input)

  let drain: NodeJS.Timeout | undefined
  try {
    await new Promise<void>((resolve, reject) => {
      child.on('error', (error) => {
        // Plugins look at Node's own fields, such as `code`, to fall back on another program.
        reject(Object.assign(new Error(`cannot run ${file} in ${cwd}: ${error.message}`), error))
      })
      child.on('close', () => resolve())
      child.on('exit', () => {
        kill()
        exited = true
        drain = setTimeout(resolve, DRAIN_MS)
      })
    })
  } finally {
    clearTimeout(timer)
    clearTimeout(drain)
    child.stdout.destroy()
    child.stderr.destroy()
    call?.cleanups.delete(abandon)
    void release?.()
  }

  const truncated = room < 0
  if (truncated && !options.allowTruncatedOutput) {
    failure ??= `printed more than maxBytes (${maxBytes}); raise it or set allowTruncatedOutput`
  }
  if (failure) throw new Error(`${file} ${failure}`)
  // Streaming keeps back a character that the limit cut in two.
  const text = (chunks: Buffer[]) =>
    new TextDecoder('utf-8', { ignoreBOM: true }).decode(Buffer.concat(chunks), { stream: truncated })
  const { exitCode: code, signalCode: signal } = child
  return {
    code,
    signal,
    stdout: text(stdout),
    stderr: text(stderr),
    truncated,
    outputLimitExceeded: truncated,
  }
}
