import type { Figure, Zone } from "./api";

export type Format = (value: number) => string;

export function orDash(value: Figure | undefined, format: Format): string {
  return value === null || value === undefined ? "–" : format(value);
}

function threeDigits(value: number): string {
  return String(Number(value.toFixed(value >= 100 ? 0 : value >= 10 ? 1 : 2)));
}

export const plain: Format = threeDigits;
export const percent: Format = (value) => `${value > 0 && value < 1 ? "<1" : value.toFixed(0)} %`;
export const watts: Format = (value) => `${value.toFixed(0)} W`;
export const wattHours: Format = (value) =>
  value < 1000 ? `${threeDigits(value)} Wh` : `${threeDigits(value / 1000)} kWh`;

export const bytes: Format = (value) => {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(1, value * 1.0005)) / 10));
  return `${threeDigits(value / 1024 ** power)} ${units[power] ?? ""}`;
};

export const bytesASecond: Format = (value) => `${bytes(value)}/s`;

function twoDigits(value: number): string {
  return String(value).padStart(2, "0");
}

export const duration: Format = (seconds) => {
  if (seconds < 59.5) return `${threeDigits(seconds < 10 ? seconds : Math.round(seconds))} s`;
  const whole = Math.round(seconds);
  const [days, hours, minutes] = [
    Math.floor(whole / 86400),
    Math.floor(whole / 3600) % 24,
    Math.floor(whole / 60) % 60,
  ];
  const parts: [number, string][] = [
    [days, "d"],
    [hours, "h"],
    [minutes, "min"],
    [whole % 60, "s"],
  ];
  const first = parts.findIndex(([count]) => count > 0);
  return parts
    .slice(first, first + 2)
    .filter(([count]) => count > 0)
    .map(([count, unit]) => `${count} ${unit}`)
    .join(" ");
};

/** The cluster's, in which the report's sentences are too. */
let zones: Zone[] = [];

export function setZones(all: Zone[]): void {
  zones = all;
}

/** A date whose UTC fields are those of the cluster's clocks. */
export function clusterDate(time: number): Date {
  const zone = zones.filter(({ since }) => since <= time).at(-1) ?? zones[0];
  return new Date((time + (zone?.offset_seconds ?? 0)) * 1000);
}

export function zoneSentence(): string {
  const names = zones.map(({ name, offset_seconds }) => {
    const minutes = Math.abs(offset_seconds) / 60;
    const offset = `UTC${offset_seconds < 0 ? "−" : "+"}${Math.floor(minutes / 60)}${minutes % 60 ? `:${twoDigits(minutes % 60)}` : ""}`;
    return name === "UTC" ? name : /^[A-Z]/.test(name) ? `${name} (${offset})` : offset;
  });
  return `Times are the cluster's: ${[...new Set(names)].join(" and ")}.`;
}

export function clock(time: number, withSeconds = true): string {
  return clusterDate(time)
    .toISOString()
    .slice(11, withSeconds ? 19 : 16);
}

const DAYS = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });

export function day(time: number): string {
  return DAYS.format(clusterDate(time));
}

export const moment: Format = (time) => `${day(time)} ${clock(time)}`;

export function secondsOf(time: string | null): Figure {
  return time === null ? null : Date.parse(time) / 1000;
}
