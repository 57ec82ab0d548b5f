// The figure of assign.html.

import { drawBars } from "finedeme/ancestry/scripts/bars.js";
import { offerTables } from "finedeme/scripts/save.js";
import { unpack } from "finedeme/scripts/unpack.js";

offerTables();
drawBars("probabilities", "Each new sample's populations", await unpack(), "It fits none of them.");
