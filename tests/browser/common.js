// A browser, a scratch folder and a scenario with awkward names, for both test files.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { after } from "node:test";
import { chromium } from "playwright-core";

export const program = process.env.EVENFALL;
export const asset = (name) => fileURLToPath(new URL(`../../assets/${name}.ron`, import.meta.url));
export const scratch = mkdtempSync(join(tmpdir(), "evenfall-"));
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

export const MARKUP = "</svg><img src=x>&amp;'";
export const awkward = join(scratch, "awkward.ron");
writeFileSync(awkward, `(replications: 3, until: 200, scenarios: {"<img src=y>": (set: {"until": 100})},
  model: Network(time_unit: "<img src=z>", snapshots: 5,
    sources: {"door": (interarrival: Exponential(mean: 2), to: Station("${MARKUP}"))},
    stations: {"${MARKUP}": (service: Exponential(mean: 1))}))`);

/** Opens a page. The test fails if the page throws, breaks its policy or reaches outside `address`. */
export async function open(t, address, { width = 1280, height = 900, mayFail = false } = {}) {
  const page = await browser.newPage({ viewport: { width, height } });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && !mayFail && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(address) || mayFail || faults.push(request.url()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(address);
  return page;
}

export async function keep(page, name, fullPage = true) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), fullPage });
}

export const titles = (page) => page.$$eval("figure", (all) => all.map((it) => it.dataset.title));
