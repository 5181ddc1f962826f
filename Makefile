# Builds late_arrival with PGXS.  PG_CONFIG chooses the server.

EXTENSION = late_arrival
MODULE_big = late_arrival
PGFILEDESC = "late_arrival - marts that stay right when rows arrive late"

# A build in another directory runs as "make -f /path/to/Makefile".
here := $(dir $(firstword $(MAKEFILE_LIST)))
in_tree = $(patsubst $(here)%,%,$(sort $(wildcard $(addprefix $(here),$(1)))))

# The control file is the one place that states the version.
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(here)late_arrival.control)

OBJS = $(patsubst %.cpp,%.o,$(call in_tree,src/*.cpp src/*/*.cpp))
INSTALL_PARTS = $(call in_tree,sql/install/*.sql)
DATA_built = late_arrival--$(EXTVERSION).sql

REGRESS = $(basename $(notdir $(call in_tree,sql/*.sql)))
REGRESS_OPTS = --inputdir=$(here) --load-extension=late_arrival --encoding=UTF8 --no-locale
ISOLATION = $(basename $(notdir $(call in_tree,test/isolation/specs/*.spec)))
ISOLATION_OPTS = --inputdir=$(here)test/isolation --load-extension=late_arrival

PG_CXXFLAGS = -std=c++20 -Wall -Wextra -fvisibility-inlines-hidden -MMD -MP $(if $(WERROR),-Werror)
PG_CPPFLAGS = -I$(here)src -isystem $(includedir_server)
SHLIB_LINK = -lstdc++
EXTRA_CLEAN = $(OBJS:.o=.d)

# The JIT cannot inline C++ that throws, so its bitcode would be dead weight.
override with_llvm = no

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# PGXS makes every target secondary, so an object that is merely missing would not be built.
all: $(OBJS)

%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) $(CFLAGS_SL) $(CPPFLAGS) -c -o $@ $<

$(DATA_built): $(INSTALL_PARTS)
	cat $^ > $@

-include $(OBJS:.o=.d)
