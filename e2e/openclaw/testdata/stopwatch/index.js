// Clocks the handlers that run between the first and the last on each hook.
import { appendFileSync } from "node:fs";

export default {
  id: "stopwatch",
  /** @param {{on(hook: string, handler: () => void, options: {priority: number}): void}} api */
  register(api) {
    for (const hook of ["reply_dispatch", "before_prompt_build", "before_tool_call"]) {
      let started = 0;
      api.on(hook, () => void (started = performance.now()), { priority: 1000 });
      api.on(hook, () => appendFileSync(`${process.env.HOME}/laps`, `${hook} ${performance.now() - started}\n`), { priority: -1000 });
    }
  },
};
