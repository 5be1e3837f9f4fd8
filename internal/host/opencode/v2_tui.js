// Written by `ctxkeel init`, which replaces it. `ctxkeel uninstall` removes it.
// OpenCode 2 runs plugins in a server that has no screen. This half shows their notices.

/** @typedef {Record<string, any>} Fields An object of the host's, whose types are not installed with the plugin. */

export default {
  id: "ctxkeel",
  /** @param {Fields} terminal */
  setup: ({ data, ui }) =>
    data.listen((/** @type {Fields} */ { details }) => {
      if (details.type === "rpc.ctxkeel.notice") ui.toast.show({ ...details.data, variant: "warning", duration: 15_000 });
    }),
};
