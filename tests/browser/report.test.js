import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { MARKUP, asset, awkward, keep, open, program, scratch, titles } from "./common.js";

async function report(t, name, ...words) {
  const out = join(scratch, name);
  const { measures } = JSON.parse(execFileSync(program, ["run", ...words, "--out", out, "--json"], { maxBuffer: 1 << 26 }));
  const page = await open(t, pathToFileURL(join(out, "report.html")).href);
  await keep(page, name);
  return { page, measures };
}

test("a network leads with its answer, and has a diagram and histograms", async (t) => {
  const { page, measures } = await report(t, "network", asset("treatment_centre"), "--set", "model.snapshots=20");
  await keep(page, "report", false);
  const [mean, half] = (await page.locator(".card p").first().textContent()).split("±").map(Number);
  const exact = measures.find((it) => it.name === "time_in_system");
  assert.ok(Math.abs(mean - exact.mean) < half / 10 && Math.abs(half - exact.half_width) < half / 10);
  const load = measures.find((it) => it.name === "triage.utilization").mean;
  assert.match(await page.textContent("#network svg"), new RegExp(`triage${Math.round(100 * load)}%`));
  assert.match(await page.textContent("#histograms svg"), /time_in_system \(minutes\)/);
  await page.fill("#filter", "triage.wait_p95");
  assert.equal(await page.locator("#measures tbody:visible").count(), 1);
  await page.setViewportSize({ width: 400, height: 800 });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 400);
});

test("a reform has differences, pyramids and targets", async (t) => {
  const { page } = await report(t, "reform", asset("pension_reform"), "--replications", "4");
  const all = await titles(page);
  for (const title of ["in_work: change from the baseline", "Age pyramid: baseline", "alignment.work"]) assert.ok(all.includes(title), title);
  assert.match(await page.textContent("#series svg"), /time \(years\)/);
});

test("a search has its answer and its curve", async (t) => {
  const { page } = await report(t, "search", asset("staffing"));
  assert.match(await page.textContent(".found"), /is 14 /);
  assert.match(await page.textContent("#results svg"), /target.*servers/);
});

test("names stay text, on the page and in a saved chart", async (t) => {
  const { page } = await report(t, "awkward", awkward);
  assert.equal(await page.locator("img").count(), 0);
  assert.ok((await titles(page)).includes(`${MARKUP}.queue_length`));
  const [download] = await Promise.all([page.waitForEvent("download"), page.locator("#series .save").first().click()]);
  assert.match(download.suggestedFilename(), /^[\w.]+\.svg$/);
  const text = await page.evaluate((svg) => {
    const file = new DOMParser().parseFromString(svg, "image/svg+xml");
    return file.querySelector("parsererror") ? "malformed" : file.querySelector("text").textContent;
  }, readFileSync(await download.path(), "utf8"));
  assert.equal(text, `${MARKUP}.queue_length`);
});
