// SPDX-License-Identifier: GPL-2.0
#define CREATE_TRACE_POINTS
#include "trace.h"

EXPORT_TRACEPOINT_SYMBOL_GPL(gsi_mad_send);
EXPORT_TRACEPOINT_SYMBOL_GPL(gsi_mad_receive);
