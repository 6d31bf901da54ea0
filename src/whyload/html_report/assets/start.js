// Every part is defined by now, so the address can be drawn.

addEventListener("popstate", readAddress);
readAddress();
