// The figures of ancestry.html.

import { drawBars } from "finedeme/ancestry/scripts/bars.js";
import { drawCurves } from "finedeme/ancestry/scripts/curves.js";
import { drawTracts } from "finedeme/ancestry/scripts/tracts.js";
import { drawTriangle } from "finedeme/ancestry/scripts/triangle.js";
import { offerTables } from "finedeme/scripts/save.js";
import { unpack } from "finedeme/scripts/unpack.js";

const data = await unpack();
offerTables();
drawBars("proportions", "Each target's ancestry", data, "The sources do not explain it.");
if (data.heterozygosity) drawTriangle(data, data.heterozygosity);
if (data.painted) drawTracts(data, data.painted);
if (data.curves.length) drawCurves(data.curves);
