// Asks for the run's state, shows it, and sends commands. Only markup that the server made and
// escaped goes into `innerHTML`.
const $ = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 3, useGrouping: Math.abs(value) >= 1e4 });
const shown = {};
let [version, origin, isPressed, refusal] = [0, { number: 0 }, false, null];

async function ask(path, body) {
  const reply = await fetch(path, { method: "POST", body: JSON.stringify(body) });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

async function send(command) {
  refusal = await ask("command", command).catch((error) => error.message);
  version = 0;
}

function showOrigin() {
  const { scenario, scenarios, replication, seed, warm_up, until } = origin;
  const parts = [scenario, `replication ${replication}`, `seed ${seed}`, warm_up && `warm-up to ${warm_up}`, until && `until ${until}`];
  $("origin").textContent = parts.filter(Boolean).join(", ");
  $("text").value = origin.text;
  $("replication").value = replication;
  $("scenario").replaceChildren(...scenarios.map((name) => new Option(name, name, false, name === scenario)));
  $("scenario").hidden = scenarios.length < 2;
  $("notes").textContent = origin.notes.slice(0, 20).join("\n");
  $("progress").style.visibility = until ? "visible" : "hidden";
}

function showSpeeds({ speed, time_unit }) {
  const speeds = [-3, -2, -1, 0, 1, 2, 3].map((power) => Number(((speed ?? 10) * 10 ** power).toPrecision(1)));
  const options = speeds.map((it) => new Option(`${number(it)} ${time_unit ?? "time units"} / s`, it));
  $("speed").replaceChildren(...options, new Option("as fast as possible", ""));
  $("speed").selectedIndex = speed ? 3 : speeds.length;
}

function showStatus(status) {
  $("status").textContent = $("status").className = status;
  $("run").disabled = $("step").disabled = status !== "paused";
  $("pause").disabled = status !== "running";
}

function show(state) {
  version = state.version;
  if (!origin.number) showSpeeds(state);
  if (state.origin) {
    origin = state.origin;
    showOrigin();
  }
  showStatus(state.status);
  $("title").textContent = state.title ?? "Simulation";
  $("now").textContent = `time ${number(state.now)}`;
  $("fired").textContent = `events fired: ${number(state.fired)}`;
  $("progress").value = origin.until ? (state.now - origin.start) / (origin.until - origin.start) : 0;
  $("problem").textContent = refusal ?? state.problem;
  $("problem").hidden = !$("problem").textContent;
  for (const [id, markup] of Object.entries(state.parts)) {
    if (shown[id] !== markup) $(id).innerHTML = shown[id] = markup;
  }
}

// One question at a time, so a slow browser simply sees fewer states.
async function poll() {
  let rest = 100;
  try {
    const filter = $("filter").value;
    if (filter !== shown.filter) version = 0;
    const state = document.hidden ? null : await ask("state", { version, origin: origin.number, filter });
    // Replacing a button between press and release would lose the click.
    if (state && !isPressed) {
      show(state);
      shown.filter = filter;
    }
  } catch {
    showStatus("closed");
    [version, rest] = [0, 2000];
  }
  setTimeout(poll, rest);
}

function onSubmit(id, command) {
  $(id).addEventListener("submit", (event) => {
    event.preventDefault();
    send(command());
  });
}

for (const name of ["run", "pause", "step", "quit"]) $(name).addEventListener("click", () => send(name));
$("speed").addEventListener("change", () => send({ speed: Number($("speed").value) || null }));
onSubmit("run-to", () => ({ run_to: $("time").valueAsNumber }));
onSubmit("probe", () => ({ probe: $("whom").value }));
onSubmit("restart", () => {
  scrollTo(0, 0);
  const scenario = $("scenario").selectedIndex > 0 ? $("scenario").value : null;
  return { restart: { text: $("text").value, scenario, replication: $("replication").valueAsNumber } };
});
$("next").addEventListener("click", ({ target }) => {
  if (target.matches(".target")) send({ probe: ($("whom").value = target.textContent) });
});
addEventListener("pointerdown", ({ target, button }) => (isPressed = button === 0 && target.matches(".save, .target")));
for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (isPressed = false));
poll();
