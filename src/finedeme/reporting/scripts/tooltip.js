// The one tooltip, which a mouse moves and a tap puts down.

import { byId } from "finedeme/scripts/dom.js";
import { clamp } from "finedeme/scripts/numbers.js";

const tooltip = byId("tooltip");

/** Above the pointer, where a finger does not hide it. @param {string} words @param {MouseEvent} at */
export function showTooltip(words, at) {
  tooltip.textContent = words;
  tooltip.hidden = false;
  tooltip.style.left = "0";
  const { width, height } = tooltip.getBoundingClientRect();
  const right = document.documentElement.clientWidth - width - 4;
  tooltip.style.left = `${clamp(at.clientX - width / 2, 4, right)}px`;
  tooltip.style.top = `${at.clientY > height + 24 ? at.clientY - height - 18 : at.clientY + 24}px`;
}

export function hideTooltip() {
  tooltip.hidden = true;
}

addEventListener("scroll", hideTooltip, { passive: true });
addEventListener("pointerdown", hideTooltip);
