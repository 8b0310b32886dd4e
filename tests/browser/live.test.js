import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { MARKUP, asset, awkward, keep, open, program, titles } from "./common.js";

async function watch(t, ...words) {
  const child = spawn(program, ["watch", ...words], { stdio: ["ignore", "pipe", "ignore"] });
  const [line] = await once(child.stdout, "data");
  const address = String(line).trim();
  const page = await open(t, address, { width: 1440, height: 960 });
  t.after(() => child.kill());
  await page.waitForSelector("#status.paused");
  return { page, address };
}

const says = (page, selector, text) => page.locator(selector, { hasText: text }).first().waitFor({ timeout: 90_000 });

async function submit(page, field, text) {
  await page.fill(field, text);
  await page.press(field, "Enter");
}

test("step, run to a time, look up, run, pause and restart", async (t) => {
  const { page } = await watch(t, asset("treatment_centre"), "--set", "model.snapshots=10");
  await page.click("#step");
  await says(page, "#fired", /: 1$/);
  await submit(page, "#time", "700");
  await says(page, "#now", /^time 700$/);
  await page.waitForSelector("#status.paused");
  await submit(page, "#whom", "examination");
  await says(page, "#components", "StationState");
  assert.ok((await titles(page)).includes("triage.queue_length"));
  await keep(page, "live-view", false);
  await submit(page, "#time", "5");
  await says(page, "#problem", "the clock is past 5");
  await page.selectOption("#speed", "1");
  await page.click("#run");
  await says(page, "#now", /^time 70[1-9]/);
  await page.click("#pause");
  await page.waitForSelector("#status.paused");
  await page.selectOption("#speed", "");
  await page.click("#run");
  await page.waitForSelector("#status.finished");
  assert.equal(await page.textContent("#now"), "time 1140");

  const text = await page.inputValue("#text");
  await page.fill("#text", text.replace("until", "untill"));
  await page.click("#restart button");
  await says(page, "#problem", "untill");
  assert.equal(await page.textContent("#now"), "time 1140");
  await page.fill("#text", text.replace("1140", "60"));
  await page.click("#restart button");
  await says(page, "#origin", "until 60");
  assert.equal(await page.textContent("#now"), "time 0");
});

test("a million people can be stepped and probed", async (t) => {
  const { page } = await watch(t, asset("demography"), "--set", "model.scale=376");
  await submit(page, "#time", "2003");
  await says(page, "#now", /^time 2003$/);
  assert.ok(Number(await page.locator(".card b").first().textContent()) > 950_000);
  await page.click("#step");
  await says(page, "#now", /^time 2004$/);
  await submit(page, "#whom", "nobody");
  await says(page, "#components", "Nothing alive");
  await submit(page, "#whom", "500000");
  await says(page, "#components", /age: ?\d+/);
  assert.ok((await titles(page)).includes("Age pyramid"));
  await keep(page, "live-population");
});

test("names stay text", async (t) => {
  const { page } = await watch(t, awkward);
  await submit(page, "#time", "50");
  await says(page, "#now", /^time 50$/);
  await submit(page, "#whom", MARKUP);
  await says(page, "#components", "StationState");
  assert.ok((await titles(page)).includes(`${MARKUP}.queue_length`));
  assert.equal(await page.locator("img").count(), 0);
});

test("another site can neither read nor drive it, even with the address", async (t) => {
  const { page, address } = await watch(t, awkward);
  const site = createServer((_, reply) => reply.setHeader("Content-Type", "text/html").end("<p>Another site"));
  await once(site.listen(0, "127.0.0.1"), "listening");
  t.after(() => site.close().closeAllConnections());
  const other = await open(t, `http://127.0.0.1:${site.address().port}/`, { mayFail: true });
  const read = await other.evaluate(async (address) => {
    await fetch(`${address}command`, { method: "POST", mode: "no-cors", body: '"step"' }).catch(() => {});
    return fetch(`${address}state`, { method: "POST", body: "{}" }).then(() => "read", () => "refused");
  }, address);
  assert.equal(read, "refused");
  // Commands are obeyed in order, so once this one shows, a step would have shown too.
  await submit(page, "#whom", "nobody");
  await says(page, "#components", "Nothing alive");
  assert.equal(await page.textContent("#fired"), "events fired: 0");
});
