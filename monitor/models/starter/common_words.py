"""Everyday English words, model-written for this project.

The starter gives them no weight. It counts them so that verdicts have something to teach it with.
"""

_WORDS = """
i me my myself mine i'm i've i'd i'll we us our you your you're yourself he him his she her they them their it
it's its this that these those there who what when where why how which someone anyone everyone nobody nothing
something anything everything people person a an the and but or so because if though although while until
since than then as at by for from in into of off on out over to up down with without about after before again
against around away back through am is are was were be been being have has had do does did don't doesn't
didn't can can't could couldn't will won't would wouldn't should shouldn't might must isn't wasn't haven't
not no never always ever often sometimes usually still already anymore just only even really very too quite
pretty almost barely hardly completely totally actually honestly probably maybe perhaps finally lately
recently all any some most more much many few less least every each both other another same enough own
now today tonight tomorrow yesterday morning afternoon evening night day days week weeks weekend month months
year years hour hours minute minutes time times ago soon later early late first last next long forever
feel feels feeling feelings felt think thinking thought thoughts know knew want wanted wish need needed hope
try trying tried keep kept stop stopped start started go going went gone get getting got make makes making
made take taking took give gave come came see saw seen look looking find found tell told say said talk talking
talked ask asked call called help helps helped leave left stay stayed live living lived die dying died dead
kill end lose losing lost win won work working worked play playing played read reading write writing wrote
watch watching watched listen hear heard buy bought pay sell spend spent use used run running walk drive ride
eat eating ate drink drinking drunk cook sleep sleeping slept wake woke awake cry crying cried laugh smile
love loved hate hated like liked enjoy enjoyed care cares miss missed worry worried hurt hurts hurting fail
failed fight deal cope handle change changed remember forget understand believe learn happen happened matter
seem seems mean wait waiting move moved meet met visit plan plans focus pretend hide blame deserve quit cancel
good better best bad worse worst great nice fine okay ok awesome amazing beautiful cool fun funny interesting
happy glad excited proud lucky grateful calm sad unhappy down low empty numb alone lonely tired exhausted sick
ill angry mad upset scared afraid anxious nervous stressed guilty ashamed bored boring stupid ugly fat useless
worthless hopeless pointless miserable depressed suicidal awful terrible horrible weird crazy normal wrong
right true real sure hard easy difficult heavy dark cold hot new old young big small little high free busy
life death pain fear stress anxiety panic depression suicide mood energy motivation reason point future past
mind head heart body brain weight health mental doctor therapist therapy psychiatrist counselor hospital
medication meds pills drugs alcohol diagnosis diagnosed disorder symptoms treatment support advice problem
problems issue issues trouble burden fault mistake tears scars abuse trauma attempt struggle struggling
family parents mom mum mother dad father sister brother son daughter kids children child baby wife husband
boyfriend girlfriend partner ex friend friends relationship date married divorce guy guys girl girls man men
woman women boss teacher dog cat home house room bed door car town city country world school college class
exam job office money rent debt business company project team meeting party church god government news
war law game games movie film show book books story music song band video picture photo phone computer
internet site post blog link food dinner lunch breakfast coffee tea beer water garden weather rain sun trip
holiday birthday christmas summer winter gym sport season thing things stuff way place part idea question
yes yeah oh well please thanks thank sorry hey hi lol haha wow ugh damn shit fuck fucking hell idk
. , ! ? !! .. ( : - " 🙂 😂 😊 😞 😢 😭 💔 ❤
"""

COMMON_WORDS = tuple(dict.fromkeys(_WORDS.split()))
