import "uplot/dist/uPlot.min.css";
import "./style.css";

import type { Saved } from "./api";
import { JobFollower } from "./job_follower";
import { JobList } from "./job_list";
import { chosen } from "./place";
import { SavedPage, Server } from "./source";

const text = document.getElementById("data")?.textContent;
const data = text ? (JSON.parse(text) as Saved | "list") : null;
const job = data === "list" ? chosen("job") : "";

if (data === "list" && !job) new JobList(new Server(""));
else new JobFollower(data && data !== "list" ? new SavedPage(data) : new Server(job), job);

// The list and its jobs differ only in the fragment.
addEventListener("hashchange", () => data === "list" && chosen("job") !== job && location.reload());
