// Marks what the executable exports to the modules that it loads.
#pragma once

#define WINDROW_FOR_MODULES __attribute__((visibility("default")))
