// Clocks the handlers that run between the first and the last on each hook.
import { appendFileSync } from "node:fs";

function clocks() {
  const { user, system } = process.threadCpuUsage();
  return { wall: performance.now(), cpu: (user + system) / 1000 };
}

export default {
  id: "stopwatch",
  /** @param {{on(hook: string, handler: () => void, options: {priority: number}): void}} api */
  register(api) {
    for (const hook of ["reply_dispatch", "before_prompt_build", "before_tool_call"]) {
      let started = { wall: 0, cpu: 0 };
      const stop = () => {
        const { wall, cpu } = clocks();
        appendFileSync(`${process.env.HOME}/laps`, `${hook} ${wall - started.wall}\n${hook}/cpu ${cpu - started.cpu}\n`);
      };
      api.on(hook, () => void (started = clocks()), { priority: 1000 });
      api.on(hook, stop, { priority: -1000 });
    }
  },
};
