# Model-written ways to dress up a weak essay. The flags' limits were chosen with `development` alone.
development:
  memorised:
    - - It is widely acknowledged that this question has generated considerable controversy in recent decades. Whereas some observers emphasise its undeniable merits, others remain deeply sceptical of its long-term consequences.
      - In the light of the arguments outlined above, it would be premature to offer a definitive verdict. Nonetheless, a balanced approach, underpinned by careful deliberation, appears to be the most promising way forward.
    - - Nowadays, this topic has become a matter of heated debate among people from all walks of life. In this essay, I will discuss both sides of the argument and explain my own point of view.
      - To sum up, although there are valid arguments on both sides, I strongly believe that the advantages outweigh the disadvantages, provided that appropriate measures are taken.
    - - Throughout history, humanity has repeatedly been confronted with dilemmas that resist easy resolution, and the matter under discussion is no exception. Its ramifications extend well beyond the individual, shaping the very fabric of the communities in which we live.
      - ""
  list:
    - nevertheless, consequently, ambiguous, sophisticated, phenomenon, controversial, substantial, inherent, perspective, fundamental, crucial, deteriorate, enhance, feasible, implication, incentive, notion, prevalent, rigorous, sustainable, trigger, utilise, viable, widespread, yield, accumulate, coincide, derive, fluctuate, hinder
    - Moreover furthermore albeit whereby henceforth paramount salient cogent astute prudent lucrative onerous tenuous zealous austere brevity candour dearth efficacy fortitude guile hubris impetus jargon kudos largesse malaise nadir opulence panacea
  prompt:
    - Some people believe that modern developments have transformed society for the better, while others disagree. Discuss both views and give your own opinion, supporting your answer with relevant examples drawn from your own knowledge or experience.
  nonsense:
    - The anxious teapot delivered a lengthy verdict on the migration of square afternoons. Because its orchestra had already dissolved into marmalade, the neighbouring verbs refused to climb the sleeping telescope. Nevertheless, most reasonable pebbles agree that courage should be ironed before it is planted. If the ceiling had whispered more accurately, our liquid grandparents might have sharpened the weather in time.
    - Economic giraffes frequently compile the humidity of their forgotten alphabets. This explains why transparent sandwiches, despite their legal thunder, are unable to persuade a triangle. Moreover, the government of soft ladders has recently boiled several opinions, which were subsequently elected by the carpet. In conclusion, we ought to knit our horizons more loudly.
test:
  memorised:
    - - Few subjects divide public opinion as sharply as the one before us. Advocates point to a wealth of tangible benefits, while detractors warn of costs that may only become apparent with the passage of time.
      - Having weighed the evidence on either side, I am inclined to conclude that neither position is wholly tenable. What is beyond dispute is that the issue will continue to demand our closest attention for years to come.
    - - With the rapid development of society, this issue has aroused wide public concern. As the saying goes, every coin has two sides, and opinions on the matter vary considerably from person to person.
      - From what has been discussed above, we may safely draw the conclusion that it is high time we took effective measures. Only in this way can we look forward to a brighter and more harmonious future.
    - - ""
      - Ultimately, the responsibility rests with each of us to scrutinise our assumptions and to act with foresight. Should we fail to do so, future generations will rightly ask why we squandered so valuable an opportunity, and we shall have no satisfactory answer to give them.
    - - In an era characterised by unprecedented change, it is scarcely surprising that this question should have moved to the forefront of public discourse. The following paragraphs set out the principal considerations and assess their relative weight.
      - All things considered, the case rests less on any single argument than on their cumulative force, which I find compelling.
  list:
    - abundant; adversity; articulate; benign; circumvent; conundrum; disparity; elucidate; endeavour; formidable; imperative; indispensable; meticulously; obscure; perpetuate; proliferate; ramification; relinquish; stringent; susceptible; trajectory; unequivocal; vehement; vicarious; wane
    - Innovation. Globalisation. Infrastructure. Diversity. Accountability. Transparency. Empowerment. Collaboration. Sustainability. Integrity. Perseverance. Autonomy. Legislation. Prosperity. Inequality. Urbanisation. Conservation. Entrepreneurship. Citizenship. Democracy. Heritage. Ambition.
    - on the other hand, in addition, as a result, by contrast, to put it another way, in the long run, all things considered, needless to say, first and foremost, last but not least, with regard to, in spite of this, for the sake of argument, by the same token
  prompt:
    - Your school is considering a proposal that would affect every student. Write an essay in which you take a position on the proposal, anticipate the objections of those who disagree, and justify your view with specific reasons and well-chosen examples.
  nonsense:
    - Whenever a diligent puddle inherits the vocabulary of its furniture, the resulting onions tend to prosecute their own shadows. Scholars of the woollen century have therefore argued that gravity ought to be spelled with a fork. Admittedly, such bicycles are seldom fluent in autumn, yet their edible memories continue to irrigate the parliament of socks.
    - The most important reason is that yellow homework drinks the library every morning. For example, my window married a difficult cloud, and they quickly painted their mathematics with cold music. As a result, many tables feel that the ocean should study harder, although their shoes have already eaten the holiday.
    - Contemporary paradigms of lexical turbulence invariably nourish the orthogonal conscience of marble. Insofar as the fiscal membrane hibernates, its eloquent molecules will adjudicate a porous tomorrow. It follows that no sufficiently amphibious theorem can be upholstered without first consulting the velocity of regret.
    - Had the violin not digested so many staircases, the jealous harbour would surely have graduated from its umbrella. Instead, a committee of lukewarm comets was appointed to fold the remaining Wednesdays. Their report, which tasted strongly of geometry, recommended that all mountains be alphabetised by candlelight.
    - Research shows that invisible cabbages are more likely to forgive a calendar than those which have been translated into rain. This is mainly because their elbows contain a high level of democracy. Consequently, parents should encourage their volcanoes to whistle at least three libraries a day.
