import type { Figure } from "./api";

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

export function clock(time: number, withSeconds = true): string {
  const date = new Date(time * 1000);
  return [date.getHours(), date.getMinutes(), ...(withSeconds ? [date.getSeconds()] : [])].map(twoDigits).join(":");
}

export function day(time: number): string {
  return new Date(time * 1000).toLocaleDateString("en-GB", { day: "numeric", month: "short" });
}

export const moment: Format = (time) => `${day(time)} ${clock(time)}`;

export function secondsOf(time: string | null): Figure {
  return time === null ? null : Date.parse(time) / 1000;
}
