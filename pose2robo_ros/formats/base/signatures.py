"""Regular expressions that tell text formats with the same suffix apart, by their start."""

# PlotJuggler's CSV has the clock `__time`, or from 3.17 on `time`. In that case its columns
# identify it: they have a topic's stamp, or a topic's name in front and empty cells below.
_POSITION = r".*/position(?![/\w])"
PLOTJUGGLER = (
    rf"(?mi)^(?=.*\b__time\b){_POSITION}"
    rf"|^(?=.*(?<![\w/])time\b(?! *[(\[]))(?={_POSITION})"
    r"(?:.*/header/stamp|.*/joint_states/|.*\n(?:.*\n){0,200}?.*\d.*[,;\t][,;\t\n])"
)
ROS1_CSV = r"(?mi)^\W*%time\W+field\.header\.seq\W.*field\.name0"
# What ROS or a spreadsheet may print above the first message.
_NOTICES = r"\A\s*((WARNING|\[|sep=|A message was lost|total count|---).*\n\s*)*"
# Seconds, nanoseconds, and a frame's name or none.
ROS2_CSV = _NOTICES + r"""("?\d+"? *[,;\t] *){2}"?([A-Za-z/][\w/]*)?"? *[,;\t]"""
ROS_YAML = _NOTICES + r"header: *\n"
